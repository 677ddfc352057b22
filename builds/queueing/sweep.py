"""Finds silent workers, and sends waiting builds again."""

import time

from builds.core.liveness import last_alive, note_alive
from builds.models import Attempt, State
from builds.models.workers import heard_since, silence_limit
from builds.queueing import attempts
from builds.queueing.dispatch import dispatch


def interval() -> float:
    return min(silence_limit().total_seconds() / 8, 5)


class Sweeper:
    """Counts a worker as silent only if the server was up and listening for the whole time."""

    def __init__(self) -> None:
        self.listening_since = self.last_sweep = time.time()

    def sweep(self) -> None:
        limit, now = silence_limit().total_seconds(), time.time()
        # A gap between sweeps means that the database was unreachable, or the machine asleep.
        if now - min(last_alive("web"), self.last_sweep) > limit / 2:
            self.listening_since = now
        if now - self.listening_since > limit:
            silent = Attempt.objects.filter(state=State.RUNNING, heartbeat_at__lt=heard_since())
            attempts.lose(silent, attempts.WORKER_SILENT)
        else:
            Attempt.objects.exists()  # raises while the database is unreachable
        dispatch()
        self.last_sweep = now
        note_alive("housekeeping")
