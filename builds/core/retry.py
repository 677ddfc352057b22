"""Trying again after a fault that may pass."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Result = TypeVar("Result")


def retry(
    action: Callable[[], Result],
    *,
    on: type[Exception],
    pauses: Iterable[float],
    wait: Callable[[float], None] = time.sleep,
) -> Result:
    """Calls `action` again after each pause. When the pauses run out, its error is raised."""
    remaining = iter(pauses)
    while True:
        try:
            return action()
        except on:
            pause = next(remaining, None)
            if pause is None:
                raise
        wait(pause)


def every(seconds: float, *, give_up_after: float = float("inf")) -> Iterator[float]:
    """Equal pauses. The time to give up counts from the first failure."""
    deadline = time.monotonic() + give_up_after
    while time.monotonic() < deadline:
        yield seconds
