"""Pauses a build before the server could give it to another worker, so it never runs twice.

A worker cannot tell a server that is down from one that it is cut off from. A pause suits both:
the build goes on if the attempt still stands, and is ended if it does not.
"""

import threading
import time
from contextlib import suppress

import psutil

from builds.worker.job import Job
from builds.worker.session import AGENT

MARGIN = 0.75  # of the server's limit


class Lease:
    def __init__(self, lost_after_seconds: float, job: Job) -> None:
        self._seconds = lost_after_seconds * MARGIN
        self._job = job
        self._renewed = time.monotonic()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="lease", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *exception: object) -> None:
        self._over.set()
        self._thread.join()

    def renew(self, at: float) -> None:
        self._renewed = at

    def _watch(self) -> None:
        paused: set[psutil.Process] = set()
        while not self._over.wait(0.25):
            if time.monotonic() - self._renewed > self._seconds:
                was_running = not paused
                paused |= _pause_commands(but=paused)
                if was_running and paused:
                    self._job.say("\ntfwizard: The build is paused until the server answers.")
            elif paused and not self._job.cancelled.is_set():
                self._job.say("tfwizard: The server is back, and the build goes on.")
                _resume(paused)
        _resume(paused)


def _pause_commands(but: set[psutil.Process]) -> set[psutil.Process]:
    """The agent and its launchers stay awake, as they end the commands if the worker dies."""
    paused = set()
    for process in set(psutil.Process().children(recursive=True)) - but:
        with suppress(psutil.Error):
            if not any(word.endswith(AGENT.name) for word in process.cmdline()):
                process.suspend()
                paused.add(process)
    return paused


def _resume(paused: set[psutil.Process]) -> None:
    while paused:
        with suppress(psutil.Error):
            paused.pop().resume()
