"""Two long jobs that take turns at the whole machine.

A shared host's speed drifts by more over minutes than the jobs differ, so timing one after the
other would measure the drift.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil

TURN_SECONDS = 10


@dataclass
class Side:
    work: Callable[[], Any]  # only waits: all that uses the machine is under `roots`
    roots: Callable[[], list[psutil.Process]]
    turns: list[tuple[float, float]] = field(default_factory=list)
    _stopped: set[psutil.Process] = field(default_factory=set)

    def seconds_between(self, start: float, end: float) -> float:
        """How long it had the machine. The moments are those of `time.time`."""
        return sum(max(0, min(end, until) - max(start, since)) for since, until in self.turns)

    def stop(self) -> None:
        while running := self._processes() - self._stopped:  # one may fork meanwhile
            self._stopped |= running
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()

    def resume(self) -> None:
        while self._stopped:
            with suppress(psutil.NoSuchProcess):
                self._stopped.pop().resume()

    def _processes(self) -> set[psutil.Process]:
        found = set()
        for root in self.roots():
            with suppress(psutil.NoSuchProcess):
                found |= {root, *root.children(recursive=True)}
        return found


def take_turns(*sides: Side) -> list[Any]:
    """What each side's work returns."""
    jobs: dict[int, Future[Any]] = {}
    with ThreadPoolExecutor(len(sides)) as pool:
        try:
            for side in sides:
                side.stop()
            while len(jobs) < len(sides) or not all(job.done() for job in jobs.values()):
                for number, side in enumerate(sides):
                    if number in jobs and jobs[number].done():
                        jobs[number].result()  # a failure ends the turns
                        continue
                    since = time.time()
                    side.resume()
                    if number not in jobs:
                        jobs[number] = pool.submit(side.work)
                    wait([jobs[number]], TURN_SECONDS)
                    side.stop()
                    side.turns.append((since, time.time()))
        finally:
            for side in sides:
                side.resume()
    return [job.result() for job in jobs.values()]
