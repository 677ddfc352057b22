"""Keeps the processes of `up` running, and takes them with it when it ends."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import click

from builds.core.errors import ServiceError

PR_SET_PDEATHSIG = 1
STOP_SECONDS = 40
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 60
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class Child:
    name: str
    argv: Sequence[str]
    env: Mapping[str, str]
    files: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0
    pause: float = SHORTEST_PAUSE_SECONDS  # between two starts; each early death doubles it

    def start(self) -> None:
        self.started = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches only us and we choose the order.
        self.process = subprocess.Popen(
            self.argv,
            env=self.env,
            pass_fds=self.files,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_end_with_parent,
        )

    def revive(self) -> None:
        lifetime = time.monotonic() - self.started
        if self.process.poll() is None or lifetime < self.pause:
            return
        status = self.process.returncode
        click.echo(f"The {self.name} ended with status {status}. Starting it again.", err=True)
        longer = min(self.pause * 2, LONGEST_PAUSE_SECONDS)
        self.pause = SHORTEST_PAUSE_SECONDS if lifetime > 2 * LONGEST_PAUSE_SECONDS else longer
        self.start()


class Supervisor:
    def __init__(self) -> None:
        self.children: list[Child] = []
        self.stop_requests = 0

    def __enter__(self) -> Self:
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._note_stop_request)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop(self.children)

    def _stop(self, children: Sequence[Child]) -> None:
        """Last started, first stopped: the worker hands its build back while the web is up."""
        deadline = time.monotonic() + STOP_SECONDS
        for child in reversed(children):
            child.process.terminate()
            while child.process.poll() is None:
                if time.monotonic() > deadline or self.stop_requests > 2:
                    with suppress(ProcessLookupError):
                        os.killpg(child.process.pid, signal.SIGKILL)
                time.sleep(0.02)

    def _note_stop_request(self, *_: object) -> None:
        self.stop_requests += 1

    def start(self, child: Child) -> None:
        child.start()
        self.children.append(child)

    def wait_until(self, is_ready: Callable[[], bool]) -> bool:
        """False if asked to stop first. A child that ends meanwhile is a failure to start."""
        while not self.stop_requests:
            if is_ready():
                return True
            for child in self.children:
                if child.process.poll() is not None:
                    raise ServiceError(
                        "cannot-start",
                        f"The {child.name} ended with status {child.process.returncode} "
                        "while starting.",
                    )
            time.sleep(0.1)
        return False

    def watch(self, outdated: Iterator[Sequence[Child]]) -> None:
        """Restarts the children that end, and those that `outdated` yields."""
        while not self.stop_requests:
            self._stop(children := next(outdated, ()))
            for child in children:
                click.echo(f"Reloading the {child.name}.")
                child.pause = SHORTEST_PAUSE_SECONDS
                child.start()
            for child in self.children:
                child.revive()
            time.sleep(0.2)
