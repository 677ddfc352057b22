"""Tells a command that has stopped making progress from one that is only slow."""

import re
import time
from collections import deque

from builds.core.errors import BuildFailure

# Bazel repeats its status while it waits, and only the times and sizes in it change.
TIMES_AND_SIZES = re.compile(rb"\b\d[\d,.]{0,20} ?(?:s\b|[KMG]?i?B\b|%)")


class Watch:
    def __init__(self, program: str, seconds: float) -> None:
        self.program, self.seconds = program, seconds
        self._last_news = time.monotonic()
        self._recent: deque[bytes] = deque(maxlen=100)

    def read(self, output: bytes) -> None:
        line = TIMES_AND_SIZES.sub(b"", output[-1000:].rstrip().rpartition(b"\n")[2])
        if line not in self._recent:
            self._recent.append(line)
            self._last_news = time.monotonic()

    def check(self) -> None:
        if self.seconds and time.monotonic() - self._last_news > self.seconds:
            raise BuildFailure(
                "stalled",
                f"{self.program} made no progress for {self.seconds / 60:.0f} min.",
                "Its last lines in the log show what it was doing. If it is only slow, raise "
                "TFWIZARD_STALLED_AFTER_MINUTES on the worker and retry. Compiled work is kept.",
            )
