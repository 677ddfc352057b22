"""The server's periodic jobs."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

from builds import notifications
from builds.artifacts import wheel_uploads
from builds.maintenance import retention
from builds.queueing import attempts, reverification

RETENTION_EVERY_SECONDS = 600
logger = logging.getLogger(__name__)


def run_for_ever() -> None:
    threading.Thread(target=_apply_retention, name="retention", daemon=True).start()
    threading.Thread(target=_label_uploads, name="uploads", daemon=True).start()
    sweeper = attempts.Sweeper()
    while True:
        _run(sweeper.sweep)
        _run(notifications.deliver_soon)
        time.sleep(attempts.sweep_interval())


def _apply_retention() -> None:
    """In its own thread, as a long pause between sweeps counts as an outage of the server."""
    while True:
        _run(retention.apply)
        _run(reverification.repeat_postponed)
        connection.close()
        time.sleep(RETENTION_EVERY_SECONDS)


def _label_uploads() -> None:
    while True:
        _run(wheel_uploads.label_waiting)
        time.sleep(1)


def _run(job: Callable[[], object]) -> None:
    try:
        job()
    except (InterfaceError, OperationalError) as error:
        logger.warning("Housekeeping waits for the database: %s", " ".join(str(error).split()))
        connection.close()
    except Exception:  # one failing job must not stop the others
        logger.exception("A housekeeping job failed")
