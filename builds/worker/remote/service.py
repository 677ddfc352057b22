"""What a worker does beside its builds: it joins the server, and says regularly what it has."""

import logging
import socket
import threading
import time
from contextlib import ExitStack
from importlib.metadata import version

import psutil

from builds.connections import broker
from builds.core.errors import BadInput, ServiceError, UserFacingError
from builds.core.folders import lock_data_folder
from builds.core.keys import worker_key
from builds.core.liveness import note_alive
from builds.core.retry import every, retry
from builds.core.settings import settings
from builds.protocol import messages
from builds.recipes import source_roots
from builds.worker import machine
from builds.worker.remote import maintenance
from builds.worker.remote.client import ServerClient, ServerUnavailable
from builds.worker.remote.spool import spool_folder, stop_marker

JOIN_SECONDS = 10
# Installed tools seldom change, and finding them runs programs.
DESCRIBE_EVERY_SECONDS = 300
logger = logging.getLogger(__name__)


class Membership:
    """Making one joins the server that the settings name, or says why that is not possible."""

    def __init__(self) -> None:
        logging.getLogger("builds").setLevel(logging.INFO)
        logging.getLogger("httpx").setLevel(logging.WARNING)
        self._held = ExitStack()
        try:
            self._server = ServerClient.from_settings()
            self._held.enter_context(lock_data_folder("worker"))
            spool_folder().mkdir(exist_ok=True)
            stop_marker().unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(
                "bad-data-folder", f"The worker cannot start: {error}.", "Check TFWIZARD_DATA."
            ) from error
        broker.require_reachable(settings().broker_url)
        self.queue = broker.queue_name(broker.worker_id(worker_key()))
        self._name = (settings().worker_name or socket.gethostname())[:100]
        self._facts, self._described = machine.describe(), time.monotonic()
        self._disk = maintenance.DiskUse()
        self._stopping = threading.Event()
        self._announcer = threading.Thread(target=self._keep_announcing, daemon=True)
        self._join()

    def start(self) -> None:
        self._announcer.start()
        maintenance.start(self._server, self._disk)
        logger.info("%s has joined %s", self._name, self._server.url)

    def stop(self) -> None:
        """Celery would wait hours for the build, so it is handed back to the server."""
        self._stopping.set()
        stop_marker().touch()

    def close(self) -> None:
        self._stopping.set()
        if self._announcer.is_alive():
            self._announcer.join(3)
        self._held.close()

    def _join(self) -> None:
        pauses = every(1, give_up_after=JOIN_SECONDS)
        try:
            retry(lambda: self._announce(ready=False), on=ServerUnavailable, pauses=pauses)
        except ServerUnavailable as error:
            raise ServiceError(
                "server-unreachable",
                f"No tfwizard server answers at {self._server.url}: {error}.",
                "Check the address, and that the server listens on more than loopback.",
            ) from error
        if problem := self._facts.sandbox_problem:
            logger.warning("Builds here are not confined. %s", problem)
        if self._facts.lacks_sandbox:
            logger.warning("Until then, only admins can build their own source, patches or flags.")

    def _keep_announcing(self) -> None:
        last_error, ready = "", True
        while ready:
            ready = not self._stopping.is_set()
            try:
                pause, last_error = self._announce(ready=ready), ""
                note_alive("worker")
            except (ServerUnavailable, UserFacingError, OSError) as error:
                if ready and str(error) != last_error:
                    logger.warning("Cannot announce this worker to %s: %s", self._server.url, error)
                pause, last_error = 2, str(error)
            self._stopping.wait(pause)

    def _announce(self, *, ready: bool) -> float:
        """The seconds until the server wants to hear from us again."""
        if ready and time.monotonic() - self._described > DESCRIBE_EVERY_SECONDS:
            self._facts, self._described = machine.describe(), time.monotonic()
        memory = psutil.virtual_memory()
        free_disk, free_cache = machine.free_space(self._disk.reclaimable)
        free = {"free_disk_bytes": free_disk, "free_cache_bytes": free_cache}
        announcement = messages.Announcement(
            name=self._name,
            version=version("tfwizard"),
            facts=self._facts.model_copy(update=free),
            source_roots=source_roots.configured(),
            ready=ready,
            cpu_percent=psutil.cpu_percent(),
            memory_used_bytes=memory.total - memory.available,
            disk_use=self._disk.by_kind,
        )
        response = self._server.post("announce", announcement, messages.AnnouncementResponse)
        return response.announce_every_seconds
