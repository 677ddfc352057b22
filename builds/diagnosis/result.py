"""What a diagnosis says."""

from builds.core.values import Value


class Line(Value):
    number: int
    text: str


class Diagnosis(Value):
    kind: str
    rule: str
    line: int  # of the log, from 1
    text: str  # that line, without colours or a timestamp
    cause: str
    fix: str
    location: str = ""  # "file:line" in the source, where the message names one
    details: dict[str, str] = {}  # what the rule's named groups caught
    excerpt: tuple[Line, ...] = ()  # the line among its neighbours

    @property
    def file(self) -> str:
        return self.location.rpartition(":")[0].replace("\\", "/")

    @property
    def is_explained(self) -> bool:
        """Otherwise this only points at the first real error."""
        return self.kind not in ("compile-error", "unknown")
