"""Real wheels from the package index."""

import pytest

from builds.products.wheels import archive, install_lines
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.storage import cache
from builds.worker.verify import packages, verify_file
from builds.worker.verify.venv import Venv
from tests.fixtures.wheels import official

pytestmark = pytest.mark.timeout(1800)


def test_the_lite_smoke_test_runs_a_model(tmp_path):
    verification = verify_file(official("tflite-runtime==2.14.0", "3.11"), tmp_path, RunContext())
    assert verification.status == "verified" and "convolution" in verification.summary


@pytest.mark.full
@pytest.mark.parametrize(
    ("cpu", "status"),
    [("nehalem", "failed"), pytest.param("SandyBridge", "verified", marks=pytest.mark.toolchains)],
)
def test_2_15_1_needs_avx_and_no_more(tmp_path, cpu, status):
    wheel = official("tensorflow-cpu==2.15.1", "3.11")
    verification = verify_file(wheel, tmp_path, RunContext(), cpu=cpu)
    assert verification.status == status, verification
    assert ("SIGILL" in verification.summary) == (status == "failed")
    assert (verification.needs.glibc, verification.needs.glibcxx) == ("2.17", "3.4.19")


@pytest.mark.toolchains
def test_the_gpu_smoke_tests_computations_run_in_real_tensorflow(tmp_path):
    """With the CPU as the device. Without a GPU, the real test must say so and not pass."""
    wheel = official("tensorflow-cpu==2.15.1", "3.11")
    recipe, info = resolve({"tensorflow": "2.15.1", "python": "3.11"}), archive.read(wheel)
    python = packages.find_python("3.11", RunContext())
    venv = Venv(tmp_path / "room", python, RunContext())
    wanted = install_lines.requirements(info.project, "2.15.1", recipe)
    assert (
        venv.install(wheel, packages.wheelhouse(python, recipe, info, RunContext()), wanted).status
        == 0
    )
    result = venv.run_smoke_test("gpu", "--device", "/cpu:0")
    assert "a training step, an XLA function" in result.passed, result.output
    assert venv.run_smoke_test("gpu").status == 77
    cache.remove_tree(tmp_path / "room")
