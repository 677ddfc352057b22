"""Measuring folders, and choosing what to remove from them."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from builds.core.settings import MB, settings

DAY = 24 * 3600
Thing = TypeVar("Thing")


def files_under(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Follows no link, and passes over whatever vanishes meanwhile."""
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                path = f"{parent}{os.sep}{name}"
                yield path, os.lstat(path)


def size_of(folder: Path) -> int:
    """A file with several hard links counts for its share, so that sizes can be added."""
    return sum(status.st_size // max(status.st_nlink, 1) for _, status in files_under(folder))


@dataclass(frozen=True)
class Candidate(Generic[Thing]):
    thing: Thing
    size: int
    last_used: float


@dataclass(frozen=True)
class Policy:
    """Zero means no limit."""

    days: int
    megabytes: int

    def surplus(self, candidates: Iterable[Candidate[Thing]], spared: int = 0) -> Iterator[Thing]:
        """Oldest first: what is too old, then more until the rest fits beside `spared` bytes."""
        ordered = sorted(candidates, key=lambda candidate: candidate.last_used)
        total = spared + sum(candidate.size for candidate in ordered)
        for candidate in ordered:
            too_old = self.days and time.time() - candidate.last_used > self.days * DAY
            if not too_old and not (self.megabytes and total > self.megabytes * MB):
                return
            total -= candidate.size
            yield candidate.thing

    def surplus_after_a_day(self, candidates: Sequence[Candidate[Thing]]) -> Iterator[Thing]:
        """It may have cost hours, so no limit takes a thing before its owner has had a day."""
        older = [each for each in candidates if time.time() - each.last_used > DAY]
        spared = sum(each.size for each in candidates) - sum(each.size for each in older)
        return self.surplus(older, spared)


def unpublished_policy() -> Policy:
    return Policy(settings().keep_unpublished_days, settings().keep_unpublished_mb)
