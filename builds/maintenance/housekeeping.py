"""The server's recurring chores."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

from builds import notifications
from builds.artifacts import uploading
from builds.maintenance import retention
from builds.queueing import reverification, sweep

RETENTION_EVERY_SECONDS = 600
logger = logging.getLogger(__name__)


def run_for_ever() -> None:
    threading.Thread(target=_apply_retention, name="retention", daemon=True).start()
    threading.Thread(target=_label_uploads, name="uploads", daemon=True).start()
    sweeper = sweep.Sweeper()
    while True:
        _try(sweeper.sweep)
        _try(notifications.deliver_soon)
        time.sleep(sweep.interval())


def _apply_retention() -> None:
    """In its own thread, as a long pause between sweeps counts as the server being away."""
    while True:
        _try(retention.apply)
        _try(reverification.repeat_postponed)
        connection.close()
        time.sleep(RETENTION_EVERY_SECONDS)


def _label_uploads() -> None:
    while True:
        _try(uploading.label_waiting)
        time.sleep(1)


def _try(chore: Callable[[], object]) -> None:
    try:
        chore()
    except (InterfaceError, OperationalError) as error:
        logger.warning("Housekeeping waits for the database: %s", " ".join(str(error).split()))
        connection.close()
    except Exception:  # one bad chore must not end the others
        logger.exception("A housekeeping chore failed")
