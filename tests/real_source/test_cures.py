"""Cures that change what Bazel makes of TensorFlow's own BUILD files, on Debian's 2.14.1."""

import re
import signal
import subprocess
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pytest

from builds.diagnosis import diagnose
from builds.protocol.events import Assignment
from builds.recipes import changes
from builds.recipes.files import load_recipe
from builds.worker.run_context import RunContext
from builds.worker.stages import BuildRunner
from builds.worker.storage import workspace
from builds.worker.terminal import TerminalReporter
from tests.fixtures.headers import Headers
from tests.plans.routes.plans import compile_step
from tests.recipes.judging import recipe

SAMPLES = Path(__file__).with_name("samples")
SAMPLE = "tensorflow/lite/sample"
LITE_PROGRAM = {
    "BUILD": (SAMPLES / "quantize.BUILD").read_text(),
    "quantize.cc": (SAMPLES / "quantize.cc").read_text(),
}
# Its library stands for the OpenMP runtime, whose source Debian's tree lacks.
MKL_KERNEL = (SAMPLES / "mkl_kernel.BUILD").read_text()
# XLA begins each product of matrices so.
ONEDNN_STREAM = (SAMPLES / "onednn_stream.cc").read_text()


@contextmanager
def configured(folder, files, changed):
    """Gives a function that runs Bazel with the plan's options, and the workspace's folder."""
    made = changes.apply(load_recipe("lite-debian"), changed)
    reporter = TerminalReporter(folder, {})
    with (
        workspace.workspace(RunContext(reporter.log)) as space,
        workspace.compile_cache(None, space) as cache,
    ):
        runner = BuildRunner(Assignment(build=1, recipe=made), reporter, space)
        runner.prepare(cache)
        for name, text in files.items():
            path = f"$SRC/{SAMPLE}/{name}"
            runner.files.write(path, text)
        with runner.sandbox(cache) as box:
            runner.run_stage("configure", box)
            planned = compile_step(runner.plan)

            def bazel(command, *words):
                argv = ("bazel", command, *planned.argv[2:-1], *words)
                step = planned.model_copy(update={"argv": argv, "stdout": "$WORK/said"})
                runner.run_command(step, box)
                return (space.folder / "work/said").read_text()

            yield bazel, space.folder


@pytest.mark.parametrize(
    ("is_cured", "status"),
    [
        pytest.param(True, 0, marks=pytest.mark.full),
        pytest.param(False, -signal.SIGILL, marks=pytest.mark.toolchains),
    ],
)
def test_lite_for_any_x86_runs_on_a_cpu_without_sse4(tmp_path, is_cured, status):
    changed = {"cpu": "x86-64", "cures.lite-needs-sse4": is_cured}
    with configured(tmp_path, LITE_PROGRAM, changed) as (bazel, folder):
        bazel("build", f"//{SAMPLE}:quantize")
        [program] = folder.glob(f"work/bazel/*/execroot/*/bazel-out/*/bin/{SAMPLE}/quantize")
        emulated = subprocess.run(["qemu-x86_64", "-cpu", "qemu64", program], cwd=tmp_path)
    assert emulated.returncode == status


@pytest.mark.toolchains
def test_mkl_compiles_from_2_16_and_needs_no_openmp_runtime(tmp_path):
    """2.14.1's BUILD files turn the plan's options into macros, for the later releases' headers."""

    def runner(bazel, release, is_cured):
        made = recipe(release, features={"mkl": True}, cures={"mkl-openmp": is_cured})
        headers = Headers(made, tmp_path / f"{release}-{is_cured}")
        argv = compile_step(headers.plan).argv
        options = [word for word in argv if word.startswith(("--config=mkl", "--define="))]
        commands = bazel("aquery", *options, f"deps(//{SAMPLE}:kernel)")
        macros = set(re.findall(r"-D\w*(?:MKL|ONEDNN)\w*", commands))
        assert "-DENABLE_MKL" in macros
        onednn = f"-I{headers.original}/external/onednn/include"
        return "iomp5" in commands, headers.compile(ONEDNN_STREAM, *macros, onednn)

    with configured(tmp_path, {"BUILD": MKL_KERNEL}, {}) as (bazel, _):
        for release in ("2.17", "2.20"):
            needs_runtime, result = runner(bazel, release, True)
            assert (needs_runtime, result.returncode) == (False, 0), result.stdout
            needs_runtime, result = runner(bazel, release, False)
            assert needs_runtime
            assert diagnose(BytesIO(result.stdout.encode()))[0].rule == "mkl-openmp"
