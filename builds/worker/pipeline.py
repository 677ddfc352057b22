"""Runs one attempt at a build, from source to product, and says how it ended."""

import errno
import threading
import traceback

from builds.errors import Cancelled, UserFacingError
from builds.protocol import Assignment, Event, Outcome, Reporter, cancellation
from builds.worker import reverification
from builds.worker.attempt import Attempt
from builds.worker.job import Job
from builds.worker.workspace import workspace


class Narrator:
    """Passes log and events on, and tells each event how much log came before it."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self.offset = 0
        self._at_line_start = True
        self._lock = threading.RLock()

    def log(self, data: bytes) -> None:
        if not data:
            return
        with self._lock:
            self.reporter.log(data)
            self.offset += len(data)
            self._at_line_start = data.endswith(b"\n")

    def end_line(self) -> None:
        with self._lock:
            if not self._at_line_start:
                self.log(b"\n")

    def report(self, event: Event) -> None:
        with self._lock:
            if event.type in ("stage", "recovered"):
                self.end_line()
            self.reporter.report(event.model_copy(update={"log_offset": self.offset}))


def run_build(assignment: Assignment, reporter: Reporter) -> Outcome:
    """Never raises. When it returns, every process that it started has ended."""
    narrator = Narrator(reporter)
    job = Job(narrator.log, reporter.cancelled)
    outcome = Outcome(state="succeeded")
    try:
        with workspace(job) as space:
            if assignment.kept:
                reverification.run(assignment, reporter, narrator.report, space)
            else:
                Attempt(assignment, reporter, narrator.report, space).run()
    except Cancelled:
        outcome = cancellation()
    except Exception as error:
        narrator.end_line()
        failure = _explained(error, job)
        outcome = Outcome(
            state="failed", code=failure.code, message=failure.message, remedy=failure.remedy
        )
    narrator.end_line()
    if outcome.message:
        job.say(f"tfwizard: {outcome.message} {outcome.remedy}".strip())
    return Outcome(**outcome.model_dump(exclude={"at", "log_offset"}), log_offset=narrator.offset)


def _explained(error: Exception, job: Job) -> UserFacingError:
    if isinstance(error, UserFacingError):
        return error
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
            return UserFacingError(
                "disk-full",
                "The worker's disk is full (No space left on device).",
                "Free some space, or move TFWIZARD_DATA and TFWIZARD_CACHE, then retry.",
            )
        return UserFacingError(
            "worker-files", f"The worker could not use a file: {error}.", "Check it, then retry."
        )
    job.say(traceback.format_exc())
    return UserFacingError(
        "internal-error",
        f"tfwizard itself failed: {error!r}.",
        "Please report it, with the end of this log.",
    )
