"""What a worker does with a build's id, and with the builds that a crash cut short."""

import logging
import secrets
import time

from builds.core.errors import BadInput
from builds.protocol import messages
from builds.protocol.events import Assignment, Outcome
from builds.recipes import lookup, source_roots
from builds.worker.pipeline import run_build
from builds.worker.remote import pruning
from builds.worker.remote.reporter import HttpReporter
from builds.worker.remote.server import Away, Refused, Server
from builds.worker.remote.spool import Spool, stop_marker, turn
from builds.worker.remote.uploader import Uploader

logger = logging.getLogger(__name__)


def take(server: Server, build: int) -> None:
    with turn(timeout=-1):
        grant = _claim(server, build)
        if grant is None:
            return
        assignment = grant.assignment
        logger.info("Build %s, attempt %s, has started", build, assignment.attempt)
        reporter = HttpReporter(server, grant)
        outcome = _run(assignment, reporter)
        reporter.finish(outcome)
        logger.info("Build %s has ended here. %s", build, outcome.message)


def _claim(server: Server, build: int) -> messages.ClaimResponse | None:
    """An unanswered claim may have gone through, so the same one is repeated."""
    claim = messages.Claim(nonce=secrets.token_hex(16))
    while not stop_marker().exists():
        try:
            return server.post(f"builds/{build}/claim", claim, messages.ClaimResponse)
        except Away:
            time.sleep(1)
        except Refused as refusal:
            logger.info("Build %s is not claimed: %s", build, refusal)
            break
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


def deliver_left_overs(server: Server) -> None:
    """A spool that exists while no build has the turn belongs to a process that is gone."""
    if not Spool.left_over():
        return
    with turn(timeout=0) as is_ours:
        for spool in Spool.left_over() if is_ours else ():
            uploader = Uploader(server, spool)
            uploader.ending = spool.ending()
            uploader.run()
