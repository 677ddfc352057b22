"""warm_build, and the cold build: the service beside the script that `tfwizard plan` exports."""

import os
import subprocess
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import psutil

from benchmarks.comparing import Result, medians, require
from benchmarks.ours import Ours, running
from benchmarks.turns import Side, take_turns
from builds.core.folders import cache_folder
from builds.recipes.files import load
from builds.worker.storage import cache
from builds.worker.tools import conda
from tests.fixtures.service import TFWIZARD, eventually

JOBS = os.cpu_count() or 1
SAME_STAGES_END = "package"  # after it, the service labels and verifies, and a script only tries


class Script:
    """Its compile cache is its own, as its tools lie at other paths than in our sandbox."""

    def __init__(self, folder: Path, recipe: str) -> None:
        self.folder, self.file = folder, folder / "build.sh"
        self.workspace = folder / "workspace"
        self.compile_cache = cache.location("benchmarks", "script-compile")
        plan = [*TFWIZARD, "plan", recipe, "--format", "sh", "--jobs", str(JOBS)]
        self.file.write_bytes(subprocess.check_output(plan))
        (programs := folder / "programs").mkdir()
        (programs / "micromamba").symlink_to(conda.program("micromamba", "micromamba"))
        self.env = os.environ | {
            "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin",
            "MAMBA_ROOT_PREFIX": str(cache_folder() / "script" / "micromamba"),
            "TFWIZARD_COMPILE_CACHE": str(self.compile_cache),
            "TFWIZARD_BUILD_DIR": str(self.workspace),
        }

    def run(self, until: str = SAME_STAGES_END) -> tuple[float, float]:
        """When it started and ended."""
        with (output := self.folder / "script.log").open("wb") as log:
            started = time.time()
            argv = ["bash", str(self.file), "--until", until]
            status = subprocess.call(argv, env=self.env, cwd=self.folder, stdout=log, stderr=log)
            ended = time.time()
        require(status == 0, f"the script failed.\n{output.read_text(errors='replace')[-3000:]}")
        return started, ended

    def seconds(self, until: str = SAME_STAGES_END) -> float:
        started, ended = self.run(until)
        cache.remove_tree(self.workspace)
        return ended - started

    def processes(self) -> list[psutil.Process]:
        """By their arguments, as Bazel's server leaves the script's tree of processes."""
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            for words in [process.info["cmdline"] or []]
            if str(self.file) in words or f"--workspace_directory={self.workspace}/src" in words
        ]


@dataclass(frozen=True)
class Timed:
    """A build's moments, as `time.time` gives them, and Bazel's count of actions."""

    submitted: float
    ended: float
    stages: dict[str, float]  # when each began
    hits: int | None
    executed: int | None

    @property
    def seconds(self) -> float:
        return self.ended - self.submitted


def timed(ours: Ours, recipe: str, until: str) -> Timed:
    pk, submitted = ours.submit(load(recipe).recipe.as_data(), until=until, jobs=JOBS)
    attempt = ours.finish(pk)
    # Neither side is timed deleting its workspace, and neither may run beside the other's deleting.
    eventually(lambda: not list(ours.service.data.glob("workspaces/build-*")))

    def moment(text: str) -> float:
        return datetime.fromisoformat(text).timestamp()

    stages = {stage["stage"]: moment(stage["at"]) for stage in attempt["stages_data"]}
    ended = moment(attempt["finished_at"])
    return Timed(submitted, ended, stages, attempt["cache_hits"], attempt["cache_executed"])


def _roots(recipe: str) -> dict[str, object]:
    """A recipe file may name a folder that lies beside it."""
    return {"SOURCE_ROOTS": Path(recipe).resolve().parent}


def warm_build(folder: Path, rounds: int, recipe: str) -> Result:
    script = Script(folder, recipe)
    with running(folder / "data", **_roots(recipe)) as ours:
        print("  Warming both caches. Where one is empty, that takes a whole compile.")
        timed(ours, recipe, SAME_STAGES_END)
        script.seconds()
        mine, theirs = medians(
            rounds,
            "s",
            tfwizard=lambda: timed(ours, recipe, SAME_STAGES_END).seconds,
            script=script.seconds,
        )
    return Result(mine / theirs, f"script {theirs:.1f} s, tfwizard {mine:.1f} s")


def cold_build(folder: Path, recipe: str) -> dict[str, Result]:
    """Downloads come first and are not timed. The script's cache is left warm for warm_build."""
    script = Script(folder, recipe)
    cache.remove_tree(script.compile_cache)
    with running(folder / "data", CACHE=folder / "cache", **_roots(recipe)) as ours:
        timed(ours, recipe, "toolchain")
        script.seconds("toolchain")
        print("  Compiling through the service and with the script, in turns")
        up = psutil.Process(ours.service.command.process.pid)
        service = Side(partial(timed, ours, recipe, "publish"), lambda: [up])
        by_hand = Side(script.run, script.processes)
        spent_before = _own_cpu_seconds(up)
        cold, script_moments = take_turns(service, by_hand)
        spent = _own_cpu_seconds(up) - spent_before
        require(not cold.hits, f"the cold build had {cold.hits} cache hits.")
        print("  Rebuilding in a new workspace")
        again = timed(ours, recipe, "publish")
    theirs = by_hand.seconds_between(*script_moments)
    mine = service.seconds_between(cold.submitted, cold.stages["verify"])
    whole = service.seconds_between(cold.submitted, cold.ended)
    return {
        "cold_build": Result(
            mine / theirs,
            f"script {theirs:.0f} s, tfwizard {mine:.0f} s; "
            f"the service's own processes took {spent:.0f} CPU seconds",
        ),
        "rebuild": Result(
            whole / again.seconds,
            f"to a verified wheel: cold {whole:.0f} s, again {again.seconds:.0f} s, with "
            f"{again.hits} cache hits and {again.executed} actions run",
            "" if again.executed == 0 else "some actions ran again",
        ),
    }


def _own_cpu_seconds(up: psutil.Process) -> float:
    """Between builds, when no command runs under the service."""
    return sum(sum(process.cpu_times()[:2]) for process in (up, *up.children(recursive=True)))
