"""Server-sent events for a build's log and state.

A viewer costs one coroutine and one offset. The log file is the only buffer, so a viewer that
stalls holds one frame at most, and viewers who keep up share each frame.
"""

import asyncio
import codecs
import json
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

FRAME_BYTES = 64 * 1024
SHARED_FRAMES = 8
# A stream is then ended, so that the client reconnects and is authorised again.
STREAM_SECONDS = 900
HEADER = b"retry: 1000\n\n"
CHANGE = b"event: change\ndata: {}\n\n"
END = b"event: end\ndata: {}\n\n"
KEEP_ALIVE = b":\n\n"
KEEP_ALIVE_SECONDS = 15


@dataclass(frozen=True)
class Frame:
    end: int
    encoded: bytes


def read_frame(log: Path, offset: int, *, complete: bool) -> Frame | None:
    """The log from `offset`. Half a character is held back until the log is complete."""
    try:
        with log.open("rb") as file:
            file.seek(offset)
            data = file.read(FRAME_BYTES)
    except FileNotFoundError:
        return None
    text, used = codecs.utf_8_decode(data, "replace", complete and len(data) < FRAME_BYTES)
    if not used:
        return None
    end = offset + used
    payload = json.dumps({"offset": offset, "end": end, "text": text})
    return Frame(end, f"event: log\nid: {end}\ndata: {payload}\n\n".encode())


@dataclass
class Feed:
    """What the viewers of one build share."""

    changes: int = 0
    ended: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    _frames: dict[tuple[Path, int], Frame] = field(default_factory=dict)
    _tail: tuple[Path, int] | None = None  # where a read found nothing, since the last wake-up

    def wake(self) -> None:
        self._tail = None
        self.changed.set()
        self.changed = asyncio.Event()

    def frame(self, log: Path, offset: int) -> Frame | None:
        place = (log, offset)
        if place in self._frames or place == self._tail:
            return self._frames.get(place)
        frame = read_frame(log, offset, complete=self.ended)
        if frame is None:
            self._tail = place
            return None
        if len(self._frames) >= SHARED_FRAMES:
            del self._frames[next(iter(self._frames))]
        self._frames[place] = frame
        return frame


class Hub:
    """The feeds of one web process."""

    def __init__(self) -> None:
        self.feeds: dict[int, Feed] = {}
        self.viewers: Counter[int] = Counter()
        self.closing = False

    def notify(self, kind: str, build: int) -> None:
        if feed := self.feeds.get(build):
            feed.changes += kind != "log"
            feed.ended |= kind == "end"
            feed.wake()

    def close(self) -> None:
        """Open streams would keep the server from exiting."""
        self.closing = True
        for feed in self.feeds.values():
            feed.wake()

    async def follow(
        self, build: int, log: Path | None = None, offset: int = 0, *, ended: bool = False
    ) -> AsyncGenerator[bytes, None]:
        with self._viewing(build) as feed:
            if ended and not feed.ended:
                self.notify("end", build)
            seen, opened = feed.changes, time.monotonic()
            yield HEADER + CHANGE
            last_sent = opened
            while not self.closing and time.monotonic() - opened < STREAM_SECONDS:
                if feed.changes != seen:
                    seen, message = feed.changes, CHANGE
                elif log and (frame := feed.frame(log, offset)):
                    offset, message = frame.end, frame.encoded
                elif feed.ended:
                    yield END
                    return
                elif time.monotonic() - last_sent > KEEP_ALIVE_SECONDS:
                    message = KEEP_ALIVE
                else:
                    await feed.changed.wait()
                    continue
                yield message
                last_sent = time.monotonic()
                await asyncio.sleep(0)  # others can run while this viewer catches up

    @contextmanager
    def _viewing(self, build: int) -> Iterator[Feed]:
        self.viewers[build] += 1
        try:
            yield self.feeds.setdefault(build, Feed())
        finally:
            self.viewers[build] -= 1
            if not self.viewers[build]:
                del self.viewers[build], self.feeds[build]


hub = Hub()
