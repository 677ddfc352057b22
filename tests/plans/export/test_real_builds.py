"""Exported shell scripts build and try a wheel, with no tfwizard and no network for Bazel."""

import hashlib

import pytest

from builds.plans.planner import plan
from builds.recipes import presets
from builds.worker import machine
from builds.worker.storage import workspace
from tests.fixtures.trees import compiled_in

pytestmark = [pytest.mark.full, pytest.mark.timeout(3600)]  # with cold caches


def test_a_script_builds_the_tiny_tree_with_a_patch_an_override_and_a_flag(
    tiny_tree, real_script, served_folder, packed, tmp_path
):
    folder, address = served_folder
    eigen = packed({"eigen_version.h": '#define EIGEN_VERSION "downloaded"\n'})
    (folder / "eigen").write_bytes(eigen)
    source = {"url": f"{address}/eigen", "sha256": hashlib.sha256(eigen).hexdigest()}
    typed = "$HOME;`id`'*"
    recipe = tiny_tree.recipe(
        compiler_flags=[f'-DTYPED="{typed}"'],
        patches=[tiny_tree.greeting_patch('out << "greeting=" << TYPED;', only_if="TYPED")],
        overrides=[{"name": "eigen_archive", **source}],
    )

    result = real_script.run_plan(plan(recipe, jobs=2))

    assert result.returncode == 0, result.said
    assert "Smoke test passed: " in result.said
    [wheel] = real_script.out.glob("*.whl")
    found = compiled_in(wheel, tmp_path / "unpacked")
    assert (found["greeting"], found["eigen"]) == (typed, "downloaded")


@pytest.mark.lite
def test_a_script_builds_lite_debian(real_script):
    """Planned for this machine, its compiles are a worker's, and come from the same cache."""
    planned = plan(presets.find("lite-debian").recipe, machine.describe())

    result = real_script.run_plan(
        planned, TFWIZARD_COMPILE_CACHE=str(workspace.shared_compile_cache())
    )

    assert result.returncode == 0, result.said[-5000:]
    assert "Smoke test passed: " in result.said
    [wheel] = real_script.out.glob("tflite_runtime-2.14.1-cp311-*.whl")
    assert wheel.stat().st_size > 1_000_000
