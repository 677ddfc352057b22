"""Tells the server, every few seconds, that this worker is here and what it has."""

import logging
import threading
import time
from importlib.metadata import version

import psutil

from builds.core.errors import UserFacingError
from builds.core.liveness import note_alive
from builds.protocol import messages
from builds.recipes import source_roots
from builds.worker import machine
from builds.worker.remote.server import Away, Server

# Installed tools seldom change, and finding them runs programs.
DESCRIBE_EVERY_SECONDS = 300
logger = logging.getLogger(__name__)


class Presence:
    def __init__(self, server: Server, name: str) -> None:
        self.server, self.name = server, name
        self.facts = machine.describe()
        self.disk_use: dict[str, int] = {}
        self.reclaimable = 0  # bytes of old cache, which would give way to a build
        self._described = time.monotonic()
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._stay, name="presence", daemon=True)

    def announce(self, *, ready: bool) -> float:
        """The seconds until the server wants to hear from us again."""
        if ready and time.monotonic() - self._described > DESCRIBE_EVERY_SECONDS:
            self.facts, self._described = machine.describe(), time.monotonic()
        memory = psutil.virtual_memory()
        free_disk, free_cache = machine.free_space(self.reclaimable)
        free = {"free_disk_bytes": free_disk, "free_cache_bytes": free_cache}
        news = messages.Announcement(
            name=self.name,
            version=version("tfwizard"),
            facts=self.facts.model_copy(update=free),
            source_roots=source_roots.configured(),
            ready=ready,
            cpu_percent=psutil.cpu_percent(),
            memory_used_bytes=memory.total - memory.available,
            disk_use=dict(self.disk_use),
        )
        return self.server.post(
            "announce", news, messages.AnnouncementResponse
        ).announce_every_seconds

    def arrive(self) -> None:
        self._thread.start()

    def leave(self) -> None:
        self._leaving.set()

    def wait_until_gone(self) -> None:
        if self._thread.is_alive():
            self._thread.join(3)

    def _stay(self) -> None:
        complaint = ""
        while True:
            ready = not self._leaving.is_set()
            try:
                pause, complaint = self.announce(ready=ready), ""
                note_alive("worker")
            except (Away, UserFacingError, OSError) as error:
                if ready and str(error) != complaint:
                    logger.warning("Cannot announce this worker to %s: %s", self.server.url, error)
                pause, complaint = 2, str(error)
            if not ready:
                return
            self._leaving.wait(pause)
