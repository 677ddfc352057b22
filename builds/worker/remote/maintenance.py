"""What a worker does between builds."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from filelock import Timeout

from builds.core.disk import size_of
from builds.core.folders import cache_folder, data_folder
from builds.worker.remote import pruning
from builds.worker.remote.client import ServerClient
from builds.worker.remote.reporter import Uploader
from builds.worker.remote.spool import Spool, build_lock, stop_marker
from builds.worker.storage import undelivered, workspace

# A large cache takes a while to measure, and builds that were waiting should start first.
FIRST_ROUND_SECONDS = 120
ROUND_SECONDS = 3600
LOW_DISK_BYTES = 10 * 2**30
logger = logging.getLogger(__name__)


@dataclass
class DiskUse:
    by_kind: dict[str, int] = field(default_factory=dict)
    reclaimable: int = 0  # bytes of old cache, which would give way to a build

    def tidy_and_measure(self) -> None:
        self.by_kind = tidy()
        self.reclaimable = pruning.reclaimable(pruning.survey()[0])


def start(server: ServerClient, disk: DiskUse) -> None:
    # On a full disk no build is sent until the server has heard what could be freed.
    is_low = shutil.disk_usage(cache_folder()).free < LOW_DISK_BYTES
    _repeat(lambda: _upload_left_overs(server), first=0, every=1)
    _repeat(disk.tidy_and_measure, first=0 if is_low else FIRST_ROUND_SECONDS, every=ROUND_SECONDS)


def _upload_left_overs(server: ServerClient) -> None:
    """A spool that exists while no build holds the lock belongs to a process that is gone."""
    if Spool.left_over():
        with suppress(Timeout), build_lock().acquire(timeout=0):
            for spool in Spool.left_over():
                Uploader(server, spool, completion=spool.completion()).run()


def tidy() -> dict[str, int]:
    """Applies retention, once no build is running. Returns the bytes that are left, by kind."""
    candidates, total = pruning.survey()
    surplus = pruning.surplus(candidates, total)
    with build_lock():
        workspace.remove_abandoned()
        undelivered.prune()
        for path in surplus:
            pruning.remove(path)
    return {
        "caches": size_of(cache_folder()) if surplus else total,
        "workspaces": size_of(data_folder() / "workspaces"),
    }


def _repeat(action: Callable[[], None], *, first: float, every: float) -> None:
    def loop() -> None:
        time.sleep(first)
        while not stop_marker().exists():
            try:
                action()
            except OSError as error:
                logger.warning("Maintenance failed, and will be tried again: %s", error)
            time.sleep(every)

    threading.Thread(target=loop, daemon=True).start()
