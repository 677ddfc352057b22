"""The worker's main process: Celery, with threads for presence and for chores."""

import logging
import sys
import threading
import time
from functools import cache

from celery import Celery, signals
from filelock import FileLock, Timeout

from builds.connections import broker
from builds.core.errors import BadInput, BuildFailure
from builds.core.folders import data_folder
from builds.core.keys import worker_key
from builds.worker.remote import chores, task
from builds.worker.remote.presence import Presence
from builds.worker.remote.server import Away, Server
from builds.worker.remote.spool import spool_folder, stop_marker

PATIENCE_SECONDS = 10
logger = logging.getLogger(__name__)


def pool_for(platform: str) -> str:
    """Windows cannot fork, and on macOS a fork may crash in the system's own libraries."""
    return "prefork" if platform == "linux" else "solo"


def serve(url: str, token: str, broker_url: str, name: str) -> None:
    spool_folder().mkdir(parents=True, exist_ok=True)
    only_one = FileLock(data_folder() / "worker.lock")
    try:
        only_one.acquire(timeout=0)
    except Timeout:
        raise BadInput(
            "data-in-use",
            f"Another worker is using {data_folder()}.",
            "Give each worker its own TFWIZARD_DATA.",
        ) from None
    stop_marker().unlink(missing_ok=True)
    key = worker_key()
    app = broker.celery_app(broker_url)
    broker.require_reachable(broker_url)
    presence = Presence(Server(url, token, key), name)
    _greet(presence)
    if problem := presence.facts.sandbox_problem:
        logger.warning("Builds here are not confined. %s", problem)
    if presence.facts.lacks_sandbox:
        logger.warning("Until then, only admins can build their own source, patches or flags here.")

    # Made on first use, so that a forked child does not share its parent's connections.
    own_server = cache(lambda: Server(url, token, key))

    @app.task(name=broker.BUILD_TASK)
    def build(pk: int) -> None:
        task.take(own_server(), int(pk))

    _consume(app, broker.queue_name(broker.worker_id(key)), presence)
    only_one.release()


def _consume(app: Celery, queue: str, presence: Presence) -> None:
    def on_ready(**_: object) -> None:
        presence.arrive()
        for chore in (chores.deliver_for_ever, chores.tidy_for_ever):
            threading.Thread(target=chore, args=(presence,), daemon=True).start()
        logger.info("%s has joined %s", presence.name, presence.server.url)

    def on_stop(**_: object) -> None:
        """Celery would wait hours for the build, so it is handed back to the server."""
        presence.leave()
        stop_marker().touch()

    signals.worker_ready.connect(on_ready, weak=False)
    signals.worker_shutting_down.connect(on_stop, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps the command's own
    app.set_current()
    app.set_default()
    app.Worker(
        queues=[queue],
        pool_cls=pool_for(sys.platform),
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
    presence.leave()
    presence.wait_until_gone()


def _greet(presence: Presence) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            presence.announce(ready=False)
            return
        except Away as error:
            if time.monotonic() > deadline:
                raise BuildFailure(
                    "server-unreachable",
                    f"No tfwizard server answers at {presence.server.url}: {error}.",
                    "Check the address, and that the server listens on more than loopback.",
                ) from error
            time.sleep(1)
