"""The worker's Celery app, for `celery -A tfwizard worker` and `tfwizard worker` alike."""

import sys
from typing import Any

from celery import bootsteps, signals

from builds.connections import broker
from builds.core.settings import settings
from builds.worker.remote.service import Membership
from tfwizard.cli import exit_on_error


class JoinServer(bootsteps.Step):
    """Celery makes its steps before it takes any task, and an error in one ends the worker."""

    def __init__(self, worker: Any, **options: Any) -> None:
        with exit_on_error():
            membership = Membership()
        worker.app.amqp.queues.select([membership.queue])
        signals.worker_ready.connect(lambda **_: membership.start(), weak=False)
        signals.worker_shutting_down.connect(lambda **_: membership.stop(), weak=False)
        signals.worker_shutdown.connect(lambda **_: membership.close(), weak=False)


with exit_on_error():
    app = broker.celery_app(settings().broker_url)
app.conf.update(
    imports=["builds.tasks"],
    # Windows cannot fork, and on macOS a fork may crash in the system's own libraries.
    worker_pool="prefork" if sys.platform == "linux" else "solo",
    worker_concurrency=1,
    worker_log_format="%(asctime)s worker: %(message)s",
    worker_redirect_stdouts=False,
)
app.steps["worker"].add(JoinServer)
app.set_current()
app.set_default()
