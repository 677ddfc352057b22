"""Uploads a spool to the server, and goes on from where the server says it is."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from builds.core.values import Value
from builds.protocol import messages
from builds.protocol.events import Event, Outcome, cancellation
from builds.worker import rescue
from builds.worker.remote.client import RequestRejected, ServerClient, ServerUnavailable
from builds.worker.remote.spool import Spool, stop_marker

HEARTBEAT_SECONDS = 1.0
# After a piece of log, the next waits this long, so that a busy log travels in large pieces.
GATHER_SECONDS = 0.02
EVENTS_PER_HEARTBEAT = 50
MAX_RESENDS = 3
GIVE_UP_ON_STOP_SECONDS = 5
FINAL_REJECTIONS = ("superseded", "bad-token")
logger = logging.getLogger(__name__)


class Uploader:
    def __init__(
        self,
        server: ServerClient,
        spool: Spool,
        cancel: Callable[[], None] = lambda: None,
        completion: messages.Completion | None = None,
    ) -> None:
        self.server, self.spool, self.cancel = server, spool, cancel
        self.wake_up = threading.Event()
        self.completion = completion
        self._failure: Outcome | None = None
        self._sent: dict[Path, int] = {}
        self._events_sent = self._events_position = self._resends = 0
        self._last_heartbeat = self._last_answer = time.monotonic()
        self._is_unreachable = self._is_cancelled = False

    def run(self) -> None:
        """Returns once the attempt is over on the server, or the worker is stopping without it."""
        while True:
            if stop_marker().exists():
                self.cancel()
            try:
                if self._step():
                    break
            except ServerUnavailable as error:
                if not self._wait_for_server(error):
                    return
            except RequestRejected as error:
                self.cancel()
                if error.code in FINAL_REJECTIONS or self._failure:
                    where = "" if self._failure else self._rescue()
                    logger.warning("Leaving %s: %s %s", self.spool.address, error.message, where)
                    break
                remedy = f"{error.remedy} {self._rescue()}".strip()
                self._failure = Outcome(
                    state="failed", code=error.code, message=error.message, remedy=remedy
                )
        self.spool.remove()

    def _rescue(self) -> str:
        """Files that the server will not take stay on this machine. Says where."""
        products = self.completion.products if self.completion and not self._is_cancelled else ()
        files = {each.filename: self.spool.file(each) for each in products if not each.replaces}
        return rescue.keep(files, self.spool.build) if files else ""

    def _step(self) -> bool:
        self.wake_up.clear()
        completion = self.completion  # read first: all that precedes it is in the spool already
        if time.monotonic() - self._last_heartbeat >= HEARTBEAT_SECONDS:
            self._heartbeat([])  # by itself, as it must get through even when the log does not
        if completion and completion.products and self._is_cancelled:
            completion = messages.Completion(outcome=cancellation())
        # After a rejection, only the reason remains to be told.
        busy = not self._failure and self._send_pending(completion)
        if completion and not busy:
            return self._finish(completion)
        if not busy:
            self.wake_up.wait(HEARTBEAT_SECONDS / 4)
        return False

    def _send_pending(self, completion: messages.Completion | None) -> bool:
        sent_log = self._send_piece(self.spool.log, "log")
        sent_events = self._send_events(everything=not sent_log)
        if 0 < sent_log < messages.PIECE_BYTES and not completion:
            time.sleep(GATHER_SECONDS)
        if sent_log or sent_events or not completion:
            return bool(sent_log or sent_events)
        return any(
            self._send_piece(self.spool.file(product), f"files/{product.sha256}")
            for product in completion.products
        )

    def _send_piece(self, path: Path, route: str) -> int:
        offset, piece = self._sent.get(path, 0), b""
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(offset)
            piece = file.read(messages.PIECE_BYTES)
        if piece or (path not in self._sent and path.exists()):
            self._sent[path] = self.server.put(f"{self.spool.address}/{route}", offset, piece)
        return len(piece)

    def _send_events(self, *, everything: bool) -> bool:
        """An event waits for the log that it points into."""
        events: list[Event] = []
        position = self._events_position
        for event, after in self.spool.events_after(position):
            is_early = not everything and event.log_offset > self._sent.get(self.spool.log, 0)
            if is_early or len(events) == EVENTS_PER_HEARTBEAT:
                break
            events.append(event)
            position = after
        if events:
            self._heartbeat(events)
            self._events_position = position
        return bool(events)

    def _heartbeat(self, events: list[Event]) -> None:
        heartbeat = messages.Heartbeat(first=self._events_sent, events=tuple(events))
        address = f"{self.spool.address}/beat"
        if self.server.post(address, heartbeat, messages.HeartbeatResponse).cancel:
            self._is_cancelled = True
            self.cancel()
        self._events_sent += len(events)
        self._last_heartbeat = time.monotonic()
        self._is_unreachable = False

    def _finish(self, completion: messages.Completion) -> bool:
        if self._failure:
            completion = messages.Completion(outcome=self._failure)
        try:
            self.server.post(f"{self.spool.address}/finish", completion, Value)
        except RequestRejected as rejection:
            if rejection.code != "damaged" or self._resends == MAX_RESENDS:
                raise
            self._resends += 1
            self._sent = {self.spool.log: self._sent.get(self.spool.log, 0)}
            return False
        return True

    def _wait_for_server(self, error: ServerUnavailable) -> bool:
        if not self._is_unreachable:
            logger.warning("The server is unreachable (%s). Output is kept on disk for it.", error)
        self._is_unreachable = True
        if not (self.completion and stop_marker().exists()):
            self._last_answer = time.monotonic()
        time.sleep(HEARTBEAT_SECONDS)
        return time.monotonic() - self._last_answer < GIVE_UP_ON_STOP_SECONDS
