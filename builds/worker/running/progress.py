"""Reads progress from Bazel's console, and samples what the build's processes use.

Bazel's event file is no help here: its progress arrives in lumps, and it holds the environment.
"""

import contextlib
import re
import threading
import time
from collections.abc import Callable
from itertools import chain, repeat
from typing import Self

import psutil

from builds.protocol.events import CacheFigures, Event, Progress

# A sample takes CPU from the compile, and a long compile changes slowly.
FIRST_PAUSES_SECONDS = (2,) * 30
LATER_PAUSE_SECONDS = 5
MAX_RUNNING = 12
# Bazel up to 0.5 starts its progress lines with underscores.
COUNT = re.compile(rb"^(?:____)?\[([\d,]+) / ([\d,]+)\] ?(.{0,200})", re.MULTILINE)
PROCESSES = re.compile(rb"^INFO: [\d,]+ process(?:es)?[:,] (.*)\.", re.MULTILINE)
FINISHED = re.compile(
    rb"^(?:INFO: Build completed successfully, ([\d,]+) total|Target \S+ up-to-date)", re.MULTILINE
)
SOURCE_FILE = re.compile(r"[^-].*\.(?:c|cc|cpp|cu|S)")


def cache_figures(summary: str) -> CacheFigures:
    """From `307 disk cache hit, 269 internal, 2 local`. Internal actions are never cached."""
    hits = executed = 0
    for count, runner in re.findall(r"(\d+) ([a-z][a-z -]*)", summary):
        if "cache hit" in runner:
            hits += int(count)
        elif runner != "internal":
            executed += int(count)
    return CacheFigures(hits=hits, executed=executed)


class Monitor:
    """Reports while one command runs. Only a `counted` one moves the progress bar."""

    def __init__(self, pid: int, report: Callable[[Event], None], *, counted: bool) -> None:
        self.root = psutil.Process(pid)
        self.report = report
        self.counted = counted
        self.latest = Progress()
        self._unfinished_line = b""
        self._stopped = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)

    def __enter__(self) -> Self:
        if self.counted:
            self._sampler.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.counted:
            return
        self._stopped.set()
        self._sampler.join()
        if self.latest.total:
            self.report(Progress(done=self.latest.done, total=self.latest.total))

    def read(self, data: bytes) -> None:
        if not self.counted:
            return
        lines, _, rest = (self._unfinished_line + data).rpartition(b"\n")
        self._unfinished_line = rest[-1000:]
        for done, total, action in COUNT.findall(lines)[-1:]:
            running = (action.decode(errors="replace"),)
            self.latest = Progress(done=_number(done), total=_number(total), running=running)
        for total in FINISHED.findall(lines):
            actions = max(_number(total), self.latest.total)
            self.latest = Progress(done=actions, total=actions)
        for summary in PROCESSES.findall(lines):
            self.report(cache_figures(summary.decode(errors="replace")))

    def _sample(self) -> None:
        then, spent = time.monotonic(), self._usage()[0]
        pauses = chain(FIRST_PAUSES_SECONDS, repeat(LATER_PAUSE_SECONDS))
        while not self._stopped.wait(next(pauses)):
            now, (cpu_seconds, memory, compiling) = time.monotonic(), self._usage()
            self.report(
                Progress(
                    done=self.latest.done,
                    total=self.latest.total,
                    running=compiling or self.latest.running,
                    cpu_percent=round(max(0, cpu_seconds - spent) / (now - then) * 100),
                    memory_bytes=memory,
                )
            )
            then, spent = now, cpu_seconds

    def _usage(self) -> tuple[float, int, tuple[str, ...]]:
        cpu_seconds, memory = 0.0, 0
        ages: dict[str, float] = {}
        with contextlib.suppress(psutil.Error):
            for process in self.root.children(recursive=True):
                with contextlib.suppress(psutil.Error), process.oneshot():
                    cpu_seconds += sum(process.cpu_times()[:4])  # with its finished children
                    memory += process.memory_info().rss
                    if "-c" in (argv := process.cmdline()):
                        for file in filter(SOURCE_FILE.fullmatch, argv):
                            ages.setdefault(file[-200:], time.time() - process.create_time())
        oldest = sorted(ages.items(), key=lambda item: -item[1])[:MAX_RUNNING]
        return cpu_seconds, memory, tuple(f"Compiling {f}; {max(0, s):.0f}s" for f, s in oldest)


def _number(digits: bytes) -> int:
    return int(digits.replace(b",", b"") or 0)
