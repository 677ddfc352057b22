"""labelling, dispatch and refusals: what one upload, queue or request can cost."""

import io
import statistics
import threading
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import httpx
import psutil

from benchmarks.comparing import Result, require
from benchmarks.ours import running
from tests.fixtures.by_hand import ByHand
from tests.fixtures.wheels import official

LARGE_WHEEL = ("tensorflow==2.20.0", "3.11")
QUEUES = ((1000, 5), (100, 50))  # builds, and idle workers that fit none of them
GROWTH_LIMIT_MB = 50
TIME_A_DISPATCH = (
    "__import__('timeit').repeat("
    "__import__('builds.queueing.dispatch', fromlist=['_']).dispatch, number=1, repeat=times)"
)


def labelling(folder: Path, rounds: int) -> Result:
    """Under a plain Linux tag, so that its libraries have to be read for their glibc too."""
    wheel = official(*LARGE_WHEEL)
    name = f"{wheel.name.rpartition('-')[0]}-linux_x86_64.whl"
    with running(folder / "data", "--no-worker") as ours, wheel.open("rb") as file:
        parts = [ours.service.child(word) for word in ("housekeeping", "web")]
        before = [_cpu_seconds(part) for part in parts]
        answer = ours.http.post("/api/v1/wheels", files={"file": (name, file)})
        require(answer.status_code == 201, f"the wheel was not taken. {answer.text}")
        outside, inside = (_cpu_seconds(p) - b for p, b in zip(parts, before, strict=True))
    size = wheel.stat().st_size / 1e6
    return Result(outside, f"CPU seconds for {size:.0f} MB; receiving it took {inside:.1f} more")


def _cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def dispatch(folder: Path, rounds: int) -> Result:
    figures = []
    for builds, workers in QUEUES:
        with running(folder / f"data-{builds}", "--no-worker", QUEUE_LIMIT=builds) as ours:
            token = ours.service.token("worker")

            def send(method: str, path: str, body: bytes, **rest: dict[str, str]) -> httpx.Response:
                return ours.http.request(method, path, content=body, **rest)  # type: ignore[arg-type]

            for number in range(builds):
                ours.submit({"tensorflow": "2.15", "compiler_flags": [f"-DN={number}"]})
            for number in range(workers):
                ByHand(send, token, f"small-{number}", free_disk_bytes=2**30).announce()
            first, *later = ours.service.django(TIME_A_DISPATCH, times=rounds + 1)
            require(ours.service.django("Worker.objects.online().count()") == workers, "none left")
            figures.append((statistics.median(later), first))
    details = [
        f"{builds} builds and {workers} workers: {usual:.3f} s, and {first:.1f} s once"
        for (builds, workers), (usual, first) in zip(QUEUES, figures, strict=True)
    ]
    return Result(max(usual for usual, _ in figures), "; ".join(details))


def refusals(folder: Path, rounds: int) -> Result:
    crowded = io.BytesIO()
    with zipfile.ZipFile(crowded, "w") as archive:
        for number in range(1_000_000):
            archive.writestr(f"{number:x}", b"")
    wheel = {"file": ("tensorflow-2.20.0-cp311-cp311-linux_x86_64.whl", crowded.getvalue())}
    body = b'{"recipe": [' + b"[]," * 5_500_000 + b"[]]}"
    with running(folder / "data", "--no-worker") as ours:
        http, web = ours.http, ours.service.child("web")
        requests: dict[str, Callable[[], httpx.Response]] = {
            "a million members": lambda: http.post("/api/v1/wheels", files=wheel),
            "16 MB of []": lambda: http.post("/api/v1/recipes/plan", content=body),
            "a long query": lambda: http.get(f"/api/v1/wheels?release={'1' * 50_001}"),
        }
        http.post("/api/v1/recipes/plan", json={"recipe": "no-avx"})  # loads the API's code
        costs = {name: _cost(request, web, rounds) for name, request in requests.items()}
    details = "; ".join(f"{name}: {s:.2f} s, {mb:.0f} MB" for name, (s, mb) in costs.items())
    is_small = all(growth < GROWTH_LIMIT_MB for _, growth in costs.values())
    fault = "" if is_small else f"memory grew by {GROWTH_LIMIT_MB} MB or more"
    return Result(max(seconds for seconds, _ in costs.values()), details, fault)


def _cost(
    request: Callable[[], httpx.Response], web: psutil.Process, rounds: int
) -> tuple[float, float]:
    """The median seconds, and the most megabytes by which one of them made the server grow."""
    times, growth = [], 0.0
    for _ in range(rounds):
        sizes, over = [web.memory_info().rss], threading.Event()

        def sample(sizes: list[int] = sizes, over: threading.Event = over) -> None:
            while not over.wait(0.005):
                sizes.append(web.memory_info().rss)

        threading.Thread(target=sample).start()
        started, answer = time.monotonic(), request()
        times.append(time.monotonic() - started)
        over.set()
        require(answer.is_client_error and "code" in answer.json(), f"it got {answer.text[:200]}")
        growth = max(growth, (max(sizes) - sizes[0]) / 1e6)
    return statistics.median(times), growth
