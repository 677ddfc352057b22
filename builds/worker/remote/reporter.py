"""The Reporter of a build that runs for a server."""

import threading
from collections.abc import Callable
from pathlib import Path

from builds.core.errors import BuildFailure
from builds.core.hashing import sha256_of_file
from builds.core.retry import every, retry
from builds.protocol.events import ArtifactInfo, Assignment, Event, Outcome
from builds.worker.remote.client import RequestRejected, ServerClient, ServerUnavailable
from builds.worker.remote.spool import Spool, stop_marker
from builds.worker.remote.uploader import Uploader
from builds.worker.run_context import RunContext


class HttpReporter:
    """The build only ever writes to the spool. A thread takes it from there."""

    def __init__(self, server: ServerClient, assignment: Assignment) -> None:
        self.cancelled = threading.Event()
        self._server = server
        self._spool = Spool(assignment.build, assignment.attempt)
        self._uploader = Uploader(server, self._spool, self.cancelled.set)
        self._thread = threading.Thread(target=self._uploader.run, name="uploader", daemon=True)
        self._writing = threading.Lock()
        self._log_size = 0
        self._products: list[ArtifactInfo] = []
        self._fault: Outcome | None = None
        self._write(self._spool.create)
        self._thread.start()

    def log(self, data: bytes) -> None:
        def add() -> None:
            self._spool.add_log(data)
            self._log_size += len(data)

        self._write(add)

    def report(self, event: Event) -> None:
        self._write(
            lambda: self._spool.add_event(event.model_copy(update={"log_offset": self._log_size}))
        )

    def deliver(self, file: Path, product: ArtifactInfo) -> None:
        self._write(lambda: self._spool.add_file(file, product))
        self._products.append(product)

    def fetch_upload(self, sha256: str, destination: Path) -> None:
        destination.parent.mkdir(parents=True, exist_ok=True)
        try:
            retry(
                lambda: self._server.download(
                    f"{self._spool.address}/uploads/{sha256}", destination
                ),
                on=ServerUnavailable,
                pauses=every(1),
                wait=RunContext(self.log, self.cancelled).wait,
            )
        except RequestRejected as rejection:
            raise BuildFailure(rejection.code, rejection.message, rejection.remedy) from rejection
        if sha256_of_file(destination) != sha256:
            raise BuildFailure(
                "checksum-mismatch",
                f"The server's copy of the upload {sha256} is damaged.",
                "Upload the file again.",
            )

    def finish(self, outcome: Outcome) -> None:
        """Returns once the server has everything."""
        if self._fault:
            completion = self._spool.end(self._fault, ())
        elif outcome.state != "succeeded" and stop_marker().exists():
            self.log(b"tfwizard: The worker is stopping, and hands the build back.\n")
            completion = self._spool.end(None, ())
        else:
            completion = self._spool.end(outcome, tuple(self._products))
        self._uploader.completion = completion
        self._uploader.wake_up.set()
        self._thread.join()

    def _write(self, action: Callable[[], None]) -> None:
        with self._writing:
            if self._fault:
                return
            try:
                action()
            except OSError as error:
                self._fault = Outcome(
                    state="failed",
                    code="disk-full",
                    message=f"The worker cannot write to {self._spool.folder}: {error.strerror}.",
                    remedy="Free some space there, then retry. Compiled work is kept.",
                )
                self.cancelled.set()
        self._uploader.wake_up.set()
