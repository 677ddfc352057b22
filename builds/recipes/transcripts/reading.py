"""What one run of configure was told, under the names of configure's own variables."""

from dataclasses import dataclass, field


@dataclass
class Reading:
    switches: dict[str, bool] = field(default_factory=dict)  # features, and the likes of cuda
    values: dict[str, str] = field(default_factory=dict)  # by variable name
    asked: set[str] = field(default_factory=set)  # the switches that were questions
    python_paths: list[str] = field(default_factory=list)  # the most telling first
    bazel: str | None = None
    unread: list[str] = field(default_factory=list)  # settings for which a recipe has no place

    def __bool__(self) -> bool:
        return bool(self.switches or self.values or self.python_paths)
