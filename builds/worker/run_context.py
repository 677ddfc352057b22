"""What every slow operation needs: a place for its output, and a way to be stopped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import Event

from builds.core.errors import Cancelled
from builds.recipes import credentials


@dataclass(frozen=True)
class RunContext:
    log: Callable[[bytes], None] = lambda data: None
    cancelled: Event = field(default_factory=Event)
    secrets: Mapping[str, str] = field(default_factory=dict)  # by their placeholders

    def reveal(self, text: str) -> str:
        return credentials.reveal(text, self.secrets)

    def print(self, line: str) -> None:
        self.log(f"{line}\n".encode(errors="replace"))

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def wait(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise Cancelled
