"""The one Celery task. It runs on a worker, without Django, and reaches the server over HTTP."""

import logging
import secrets
from contextlib import closing

from celery import shared_task

from builds.connections.broker import BUILD_TASK
from builds.core.errors import BadInput
from builds.core.retry import every, retry
from builds.protocol import messages
from builds.protocol.events import Assignment, Outcome
from builds.recipes import lookup, source_roots
from builds.worker.pipeline import run_build
from builds.worker.remote import pruning
from builds.worker.remote.client import RequestRejected, ServerClient, ServerUnavailable
from builds.worker.remote.reporter import HttpReporter
from builds.worker.remote.spool import build_lock, stop_marker

logger = logging.getLogger(__name__)


@shared_task(name=BUILD_TASK)
def build(pk: int) -> None:
    with build_lock(), closing(ServerClient.from_settings()) as server:
        if claimed := _claim(server, int(pk)):
            assignment = claimed.assignment
            logger.info("Build %s, attempt %s, has started", pk, assignment.attempt)
            reporter = HttpReporter(server, assignment)
            outcome = _run(assignment, reporter)
            reporter.finish(outcome)
            logger.info("Build %s has ended here. %s", pk, outcome.message)


def _claim(server: ServerClient, pk: int) -> messages.ClaimResponse | None:
    """An unanswered claim may have gone through, so the same one is repeated."""
    claim = messages.Claim(nonce=secrets.token_hex(16))

    def send() -> messages.ClaimResponse | None:
        if stop_marker().exists():
            return None
        return server.post(f"builds/{pk}/claim", claim, messages.ClaimResponse)

    try:
        return retry(send, on=ServerUnavailable, pauses=every(1))
    except RequestRejected as rejection:
        logger.info("Build %s is not claimed: %s", pk, rejection)
        return None


def _run(assignment: Assignment, reporter: HttpReporter) -> Outcome:
    try:
        if not assignment.kept:  # verifying reads no source
            source_roots.require_allowed_here(assignment.recipe)
            pruning.make_room(int(lookup.resources(assignment.recipe).disk * 2**30))
        return run_build(assignment, reporter)
    except BadInput as error:
        return Outcome(state="failed", code=error.code, message=error.message, remedy=error.remedy)
    except Exception as error:  # whatever happens, the server must learn that the build is over
        logger.exception("Build %s met a fault in the worker", assignment.build)
        return Outcome(
            state="failed",
            code="worker-fault",
            message=f"The worker itself failed: {error!r}.",
            remedy="Its own output has the details.",
        )
