"""Carries a spool to the server, and goes on from where the server says it is."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event as Flag

from builds.core.values import Value
from builds.protocol import messages
from builds.protocol.events import Event, Outcome, cancellation
from builds.worker import rescue
from builds.worker.remote.server import Away, Refused, Server
from builds.worker.remote.spool import Spool, stop_marker

BEAT_SECONDS = 1.0
# After a piece of log, the next waits this long, so that a busy log travels in large pieces.
GATHER_SECONDS = 0.02
EVENTS_PER_BEAT = 50
MAX_RESENDS = 3
GIVE_UP_ON_STOP_SECONDS = 5
FINAL_REFUSALS = ("superseded", "bad-token")
logger = logging.getLogger(__name__)


class Uploader:
    def __init__(
        self,
        server: Server,
        spool: Spool,
        cancel: Callable[[], None] = lambda: None,
    ) -> None:
        self.server, self.spool, self.cancel = server, spool, cancel
        self.news = Flag()
        self.ending: messages.Completion | None = None
        self._failure: Outcome | None = None
        self._sent: dict[Path, int] = {}
        self._events_sent = self._events_position = self._resends = 0
        self._last_beat = self._last_answer = time.monotonic()
        self._away = self._is_unwanted = False

    def run(self) -> None:
        """Returns once the attempt is over on the server, or the worker is stopping without it."""
        while True:
            if stop_marker().exists():
                self.cancel()
            try:
                if self._step():
                    break
            except Away as error:
                if not self._wait_for_server(error):
                    return
            except Refused as refusal:
                self.cancel()
                if refusal.code in FINAL_REFUSALS or self._failure:
                    where = "" if self._failure else self._rescue()
                    logger.warning("Leaving %s: %s %s", self.spool.address, refusal.message, where)
                    break
                self._failure = Outcome(
                    state="failed",
                    code=refusal.code,
                    message=refusal.message,
                    remedy=f"{refusal.remedy} {self._rescue()}".strip(),
                )
        self.spool.remove()

    def _rescue(self) -> str:
        """Files that the server will not take stay on this machine. Says where."""
        products = self.ending.products if self.ending and not self._is_unwanted else ()
        files = {each.filename: self.spool.file(each) for each in products if not each.replaces}
        return rescue.keep(files, self.spool.build) if files else ""

    def _step(self) -> bool:
        self.news.clear()
        ending = self.ending  # read first: all that precedes it is in the spool already
        if time.monotonic() - self._last_beat >= BEAT_SECONDS:
            self._beat([])  # by itself, as it must get through even when the log does not
        if ending and ending.products and self._is_unwanted:
            ending = messages.Completion(outcome=cancellation())
        # After a refusal, only the reason remains to be told.
        busy = not self._failure and self._send_news(ending)
        if ending and not busy:
            return self._finish(ending)
        if not busy:
            self.news.wait(BEAT_SECONDS / 4)
        return False

    def _send_news(self, ending: messages.Completion | None) -> bool:
        sent_log = self._send_piece(self.spool.log, "log")
        sent_events = self._send_events(everything=not sent_log)
        if 0 < sent_log < messages.PIECE_BYTES and not ending:
            time.sleep(GATHER_SECONDS)
        if sent_log or sent_events or not ending:
            return bool(sent_log or sent_events)
        return any(
            self._send_piece(self.spool.file(product), f"files/{product.sha256}")
            for product in ending.products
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
            if is_early or len(events) == EVENTS_PER_BEAT:
                break
            events.append(event)
            position = after
        if events:
            self._beat(events)
            self._events_position = position
        return bool(events)

    def _beat(self, events: list[Event]) -> None:
        beat = messages.Heartbeat(first=self._events_sent, events=tuple(events))
        if self.server.post(f"{self.spool.address}/beat", beat, messages.HeartbeatResponse).cancel:
            self._is_unwanted = True
            self.cancel()
        self._events_sent += len(events)
        self._last_beat = time.monotonic()
        self._away = False

    def _finish(self, ending: messages.Completion) -> bool:
        if self._failure:
            ending = messages.Completion(outcome=self._failure)
        try:
            self.server.post(f"{self.spool.address}/finish", ending, Value)
        except Refused as refusal:
            if refusal.code != "damaged" or self._resends == MAX_RESENDS:
                raise
            self._resends += 1
            self._sent = {self.spool.log: self._sent.get(self.spool.log, 0)}
            return False
        return True

    def _wait_for_server(self, error: Away) -> bool:
        if not self._away:
            logger.warning("The server is away (%s). Keeping all for it on disk.", error)
        self._away = True
        if not (self.ending and stop_marker().exists()):
            self._last_answer = time.monotonic()
        time.sleep(BEAT_SECONDS)
        return time.monotonic() - self._last_answer < GIVE_UP_ON_STOP_SECONDS
