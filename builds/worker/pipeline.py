"""Runs one attempt at a build, from source to product, and says how it ended."""

import errno
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path

from builds.core.errors import Cancelled, UserFacingError
from builds.core.keys import worker_key
from builds.plans import debian
from builds.protocol.events import ArtifactInfo, Assignment, Event, Outcome, Reporter, cancellation
from builds.recipes.credentials import Hider
from builds.worker import reverification
from builds.worker.attempt import Attempt
from builds.worker.masking import Masker
from builds.worker.run_context import RunContext
from builds.worker.workspace import workspace


class Narrator:
    """A Reporter that masks secrets, and tells each event how much log came before it."""

    def __init__(self, reporter: Reporter, secrets: Mapping[str, str]) -> None:
        self.reporter = reporter
        self.cancelled = reporter.cancelled
        self.masker = Masker(secrets)
        self.context = RunContext(self.log, reporter.cancelled, secrets)
        self.offset = 0
        self._at_line_start = True
        self._lock = threading.RLock()

    def log(self, data: bytes) -> None:
        with self._lock:
            self._write(self.masker.feed(data))

    def end_line(self) -> None:
        with self._lock:
            self._write(self.masker.flush())
            if not self._at_line_start:
                self._write(b"\n")

    def report(self, event: Event) -> None:
        with self._lock:
            if event.type in ("stage", "recovered"):
                self.end_line()
            placed = event.model_copy(update={"log_offset": self.offset})
            self.reporter.report(self.masker.value(placed))

    def deliver(self, file: Path, product: ArtifactInfo) -> None:
        record = product.verification and self.masker.value(product.verification)
        self.reporter.deliver(file, product.model_copy(update={"verification": record}))

    def fetch_upload(self, sha256: str, destination: Path) -> None:
        self.reporter.fetch_upload(sha256, destination)

    def _write(self, data: bytes) -> None:
        if data:
            self.reporter.log(data)
            self.offset += len(data)
            self._at_line_start = data.endswith(b"\n")


def with_hidden_credentials(assignment: Assignment) -> Assignment:
    """A server has hidden the recipe's already. A command's recipe is as it was typed."""
    secrets = assignment.secrets | debian.secrets()
    recipe = assignment.recipe
    if Hider("").recipe(recipe) != recipe:
        hider = Hider(worker_key())
        recipe = hider.recipe(recipe)
        secrets |= hider.found
    return assignment.model_copy(update={"recipe": recipe, "secrets": secrets})


def run_build(assignment: Assignment, reporter: Reporter) -> Outcome:
    """When it returns, every process that it started has ended. Only a bad setting raises."""
    assignment = with_hidden_credentials(assignment)
    narrator = Narrator(reporter, assignment.secrets)
    context = narrator.context
    outcome = Outcome(state="succeeded")
    try:
        with workspace(context) as space:
            if assignment.kept:
                reverification.run(assignment, narrator, narrator.report, space)
            else:
                Attempt(assignment, narrator, narrator.report, space).run()
    except Cancelled:
        outcome = cancellation()
    except Exception as error:
        narrator.end_line()
        failure = _explained(error, context)
        outcome = Outcome(
            state="failed", code=failure.code, message=failure.message, remedy=failure.remedy
        )
    narrator.end_line()
    if outcome.message:
        context.print(f"tfwizard: {outcome.message} {outcome.remedy}".strip())
    said = narrator.masker.value(outcome).model_dump(exclude={"at", "log_offset"})
    return Outcome(**said, log_offset=narrator.offset)


def _explained(error: Exception, context: RunContext) -> UserFacingError:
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
    context.print(traceback.format_exc())
    return UserFacingError(
        "internal-error",
        f"tfwizard itself failed: {error!r}.",
        "Please report it, with the end of this log.",
    )
