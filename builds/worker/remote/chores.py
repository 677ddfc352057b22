"""What a worker does between builds."""

import logging
import shutil
import time
from collections.abc import Callable

from builds.core.disk import size_of
from builds.core.folders import cache_folder, data_folder
from builds.worker import rescue, workspace
from builds.worker.remote import pruning, task
from builds.worker.remote.presence import Presence
from builds.worker.remote.spool import stop_marker, turn

# A large cache takes a while to measure, and builds that were waiting should start first.
FIRST_ROUND_SECONDS = 120
ROUND_SECONDS = 3600
CRAMPED_BYTES = 10 * 2**30
logger = logging.getLogger(__name__)


def deliver_for_ever(presence: Presence) -> None:
    _repeat(lambda: task.deliver_left_overs(presence.server), first=0, every=1)


def tidy_for_ever(presence: Presence) -> None:
    def chore() -> None:
        presence.disk_use.update(tidy())
        presence.reclaimable = pruning.reclaimable(pruning.survey()[0])

    # On a full disk no build is sent until the server has heard what could be freed.
    is_cramped = shutil.disk_usage(cache_folder()).free < CRAMPED_BYTES
    _repeat(chore, 0 if is_cramped else FIRST_ROUND_SECONDS, ROUND_SECONDS)


def tidy() -> dict[str, int]:
    """Applies retention, once no build is running. Returns the bytes that are left, by kind."""
    candidates, total = pruning.survey()
    surplus = pruning.surplus(candidates, total)
    with turn(timeout=-1):
        workspace.remove_abandoned()
        rescue.prune()
        for path in surplus:
            pruning.remove(path)
    return {
        "caches": size_of(cache_folder()) if surplus else total,
        "workspaces": size_of(data_folder() / "workspaces"),
    }


def _repeat(chore: Callable[[], object], first: float, every: float) -> None:
    time.sleep(first)
    while not stop_marker().exists():
        try:
            chore()
        except OSError as error:
            logger.warning("A chore failed, and will be tried again: %s", error)
        time.sleep(every)
