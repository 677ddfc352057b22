"""log_ingest, log_latency and start. Both sides run the same bash, which prints the time."""

import asyncio
import re
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from benchmarks import peers
from benchmarks.comparing import Result, medians, p95, require
from benchmarks.ours import Ours, running
from tests.fixtures.trees import TinyTree

LINES = 200_000
VIEWERS = 500
TICKS = 200
STAMP = 'echo "STAMP $EPOCHREALTIME"'
STAMPED = re.compile(r"STAMP (\d+[.,]\d{6})")
TICKING = f"for _ in $(seq {TICKS}); do {STAMP}; sleep 0.1; done"
SETTLE_SECONDS = 1.5  # for the last build's clearing up


def stamps(text: str) -> list[float]:
    return [float(stamp.replace(",", ".")) for stamp in STAMPED.findall(text)]


@contextmanager
def both(folder: Path, tree: TinyTree, command: str) -> Iterator[tuple[Ours, peers.Buildbot]]:
    """Each side has run a build already, so its tools are installed and its code is loaded."""
    with (
        running(folder / "data") as ours,
        peers.buildbot(folder, {"warm": "true", "measured": command}) as buildbot,
    ):
        buildbot.build("warm")
        ours.finish(configure(ours, tree)[0])
        tree.hook("configure", command)
        yield ours, buildbot


def configure(ours: Ours, tree: TinyTree) -> tuple[int, float]:
    time.sleep(SETTLE_SECONDS)
    return ours.submit(tree.data(), until="configure")


def start(folder: Path, rounds: int) -> Result:
    tree = TinyTree(folder / "tree")
    with both(folder, tree, STAMP) as (ours, buildbot):

        def our_side() -> float:
            pk, submitted = configure(ours, tree)
            ours.finish(pk)
            return stamps(ours.service.log(pk))[0] - submitted

        def their_side() -> float:
            time.sleep(SETTLE_SECONDS)
            submitted, _, log = buildbot.build("measured")
            return stamps(log)[0] - submitted

        mine, theirs = medians(rounds, "s", tfwizard=our_side, Buildbot=their_side)
    return Result(theirs / mine, f"Buildbot {theirs:.3f} s, tfwizard {mine:.3f} s")


def log_ingest(folder: Path, rounds: int) -> Result:
    text = "".join(
        f"[{n:>7,} / {LINES:,}] Compiling tensorflow/core/kernels/op_{n * 48271 % 2**31:010}.cc; "
        f"{n % 60:2}s local ... (8 actions running)\n"
        for n in range(LINES)
    )
    tree = TinyTree(folder / "tree")
    # Our sandbox sees only its own copy of the tree, and Buildbot works in a folder of its own.
    (tree.folder / "lines").write_text(text)
    command = f"{STAMP}; cat lines"
    with both(folder, tree, command) as (ours, buildbot):
        (workplace := folder / "worker/measured/build").mkdir(parents=True, exist_ok=True)
        (workplace / "lines").write_text(text)

        def our_side() -> float:
            pk, _ = configure(ours, tree)
            stored = _when_stored(ours.log_path(pk), text[-100:].encode(), len(text))
            ours.finish(pk)
            return elapsed(ours.service.log(pk), stored)

        def their_side() -> float:
            time.sleep(SETTLE_SECONDS)
            _, stored, log = buildbot.build("measured")
            return elapsed(log, stored)

        def elapsed(log: str, stored: float) -> float:
            require(log.count(text) == 1, "the stored log is not what was printed.")
            return stored - stamps(log)[0]

        mine, theirs = medians(rounds, "s", tfwizard=our_side, Buildbot=their_side)
    size = f"{LINES:,} lines, {len(text) / 1e6:.0f} MB"
    return Result(theirs / mine, f"{size}: Buildbot {theirs:.2f} s, tfwizard {mine:.3f} s")


def _when_stored(log: Path, last_line: bytes, at_least: int) -> float:
    """Watches the server's own copy of the log."""
    deadline = time.monotonic() + 300
    while True:
        if log.exists() and log.stat().st_size >= at_least:
            with log.open("rb") as file:
                file.seek(at_least - len(last_line))
                if last_line in file.read():
                    return time.time()
        require(time.monotonic() < deadline, "the log never arrived.")
        time.sleep(0.003)


def log_latency(folder: Path, rounds: int) -> Result:
    tree, blocker = TinyTree(folder / "tree"), TinyTree(folder / "blocker")
    blocker.hook("configure", "sleep 600")
    with both(folder, tree, TICKING) as (ours, buildbot):

        def our_side() -> float:
            # The build waits behind another, so that all its viewers are there for its first line.
            first, _ = configure(ours, blocker)
            pk, _ = configure(ours, tree)
            delays = asyncio.run(_watch(ours, pk, first))
            ours.finish(pk)
            require(len(delays) == VIEWERS * TICKS, "some viewer missed a line, or saw one twice.")
            return p95(delays)

        def their_side() -> float:
            delays: list[float] = []
            seen = 0

            def fetch_new(log: int, lines: int) -> None:
                nonlocal seen
                if lines > seen:
                    printed = stamps(buildbot.output(log, offset=seen, limit=lines - seen))
                    delays.extend(time.time() - stamp for stamp in printed)
                    seen = lines

            buildbot.build("measured", fetch_new)
            require(len(delays) == TICKS, "Buildbot's viewer missed a line.")
            return p95(delays)

        mine, theirs = medians(rounds, "s", tfwizard=our_side, Buildbot=their_side)
    return Result(
        theirs / mine,
        f"p95: Buildbot {theirs:.2f} s with one viewer, tfwizard {mine:.3f} s with {VIEWERS}",
    )


class Viewer(asyncio.Protocol):
    """Only notes what came and when, so that the viewers leave the CPU to the server."""

    def __init__(self) -> None:
        self.pieces: list[tuple[float, bytes]] = []
        self.answered, self.closed = asyncio.Event(), asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.pieces.append((time.time(), data))
        self.answered.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.answered.set()
        self.closed.set()

    def delays(self) -> list[float]:
        ends = list(accumulate(len(data) for _, data in self.pieces))
        text = b"".join(data for _, data in self.pieces).decode("latin-1")
        return [
            self.pieces[bisect_left(ends, found.end())][0] - stamps(found[0])[0]
            for found in STAMPED.finditer(text)
        ]


async def _watch(ours: Ours, pk: int, blocker: int) -> list[float]:
    request = (
        f"GET /live/builds/{pk}?attempt=1 HTTP/1.1\r\nHost: 127.0.0.1:{ours.service.port}\r\n"
        f"Authorization: {ours.http.headers['Authorization']}\r\nConnection: close\r\n\r\n"
    ).encode()
    viewers, loop = [], asyncio.get_running_loop()
    async with asyncio.timeout(600):
        for _ in range(VIEWERS):
            transport, viewer = await loop.create_connection(Viewer, "127.0.0.1", ours.service.port)
            viewers.append(viewer)
            transport.write(request)
            await viewer.answered.wait()
        ours.http.post(f"/api/v1/builds/{blocker}/cancel").raise_for_status()
        for viewer in viewers:
            await viewer.closed.wait()
    return [delay for viewer in viewers for delay in viewer.delays()]
