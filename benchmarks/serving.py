"""download and history."""

import os
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx

from benchmarks import peers
from benchmarks.comparing import Result, medians, p95, require
from benchmarks.ours import Ours, running

WHEEL_BYTES = 400 * 10**6
GROWTH_LIMIT_MB = 20
SMALL, LARGE = (1_000, 100), (100_000, 10_000)  # builds and wheels
REQUESTS_PER_PAGE = 20


def download(folder: Path, rounds: int) -> Result:
    with running(folder / "data", "--no-worker") as ours:
        file, address = _stored_wheel(ours)
        web = ours.service.child("web")
        token = f"Authorization: {ours.http.headers['Authorization']}"
        # One byte, so that the code of a download is loaded before memory is first read.
        ours.http.get(address, headers={"Range": "bytes=0-0"}).raise_for_status()
        before = peak = web.memory_info().rss

        def speed(url: str, *headers: str) -> float:
            nonlocal peak
            argv = ["curl", "--silent", "--fail", "--noproxy", "*", "--output", os.devnull, url]
            argv += ["--write-out", "%{size_download} %{time_total}"]
            argv += [f for header in headers for f in ("--header", header)]
            with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as curl:
                while curl.poll() is None:
                    peak = max(peak, web.memory_info().rss)
                    time.sleep(0.02)
                size, seconds = curl.communicate()[0].replace(",", ".").split()
            require(int(size) == WHEEL_BYTES, f"{url} sent {size} bytes.")
            return WHEEL_BYTES / 1e6 / float(seconds)

        with peers.nginx(folder / "nginx", file.parent) as nginx:
            mine, theirs = medians(
                rounds,
                "MB/s",
                tfwizard=partial(speed, ours.service.url + address, token),
                nginx=partial(speed, f"{nginx}/{file.name}"),
            )
    growth = (peak - before) / 1e6
    return Result(
        mine / theirs,
        f"nginx {theirs:.0f} MB/s, tfwizard {mine:.0f} MB/s with {growth:.1f} MB of memory growth",
        "" if growth < GROWTH_LIMIT_MB else f"memory grew by {GROWTH_LIMIT_MB} MB or more",
    )


def _stored_wheel(ours: Ours) -> tuple[Path, str]:
    """A published wheel's file and address. Its bytes are random, as neither side reads them."""
    ours.seed("seed_history", 10, 1)
    ours.service.django("Artifact.objects.update(size=size)", size=WHEEL_BYTES)
    path, address = ours.service.django(
        "[(a.path, a.download_url) for a in Artifact.objects.all()][0]"
    )
    (file := Path(path)).parent.mkdir(parents=True)
    with file.open("wb") as stream:
        for _ in range(100):
            stream.write(os.urandom(WHEEL_BYTES // 100))
        os.fsync(stream.fileno())
    return file, address


def history(folder: Path, rounds: int) -> Result:
    with ExitStack() as stack:
        sides = {}
        for name, size in {"small": SMALL, "large": LARGE}.items():
            print(f"  Storing {size[0]:,} builds")
            ours = stack.enter_context(running(folder / name, "--no-worker"))
            paths = ours.seed("paths_to_time", ours.seed("seed_history", *size))
            counted = ours.service.django("Build.objects.count(), Artifact.objects.count()")
            require(tuple(counted) == size, f"the database holds {counted} builds and wheels.")
            require(ours.http.get(ours.service.sign_in_link()).is_redirect, "sign-in failed.")
            sides[name] = Pages(ours.http, paths)
        small, large = medians(rounds, "ms", **{name: side.slowest for name, side in sides.items()})
    return Result(
        large / small,
        f"slowest p95: {small:.1f} ms at {SMALL[0]:,} builds ({sides['small'].worst}), "
        f"{large:.1f} ms at {LARGE[0]:,} ({sides['large'].worst})",
    )


class Pages:
    def __init__(self, http: httpx.Client, paths: list[str]) -> None:
        self.http, self.paths = http, paths
        self.totals = dict.fromkeys(paths, 0.0)
        for path in paths:  # loads each page's code and templates
            self._milliseconds(path)

    @property
    def worst(self) -> str:
        return max(self.totals, key=lambda path: self.totals[path])

    def slowest(self) -> float:
        figures = {
            path: p95([self._milliseconds(path) for _ in range(REQUESTS_PER_PAGE)])
            for path in self.paths
        }
        self.totals = {path: self.totals[path] + figures[path] for path in self.paths}
        return max(figures.values())

    def _milliseconds(self, path: str) -> float:
        started = time.perf_counter()
        response = self.http.get(path)
        require(response.status_code == 200, f"{path} answered {response.status_code}.")
        return (time.perf_counter() - started) * 1000
