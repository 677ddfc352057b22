"""The full wheel's road, on the tiny tree with real Bazel."""

import re
from pathlib import Path

import pytest

from builds.plans.steps import STAGES
from tests.fixtures.trees import KERNELS, TinyTree, compiled_in

SAMPLES = Path(__file__).with_name("samples")
# Kills the real compiler of KERNELS as the kernel does for lack of memory, the first time only.
KILLER = (SAMPLES / "kill_compiler.sh").read_text()


def assert_succeeded(built):
    assert built.outcome.state == "succeeded", built.text[-5000:]


def test_a_killed_compiler_resumes_with_fewer_jobs_and_verifies(build, tiny_tree, tmp_path):
    tiny_tree.hook("configure", KILLER % KERNELS)
    built = build(tiny_tree.recipe(cxx_standard="c++20", features={"mkl": True}), jobs=4)
    assert_succeeded(built)
    assert "Killed signal terminated program cc1plus" in built.text
    assert [event.kind for event in built.of_type("recovered")] == ["out-of-memory"]
    assert built.of_type("planned")[-1].plan.jobs == 2
    assert built.stages == list(STAGES)
    assert re.search(r"passed. (\d+) of \1 compile commands have: -march=x86-64-v2", built.text)
    last = built.of_type("progress")[-1]
    assert last.done == last.total > 0
    assert built.products[0].verification.status == "verified"
    assert compiled_in(built.wheel, tmp_path / "wheel")["cxx"] == "202002"


@pytest.mark.full
def test_1_14_ends_in_a_wheel_that_runs_in_a_session(build, tmp_path):
    built = build(TinyTree(tmp_path / "tree", "1.14.0").recipe())
    assert_succeeded(built)
    assert built.of_type("planned")[-1].plan.recipe.bazel == "0.24.1"
    [product] = built.products
    assert product.filename.startswith("tensorflow-1.14.0+")
    assert "-cp37-" in product.filename
    assert product.verification.status == "verified"
    assert product.verification.needs.cpu == "sandybridge"


@pytest.mark.full
def test_2_20_with_an_installed_gcc_meets_the_default_oldest_system(build, tmp_path):
    tree = TinyTree(tmp_path / "tree", "2.20.0")
    built = build(tree.recipe(package="tensorflow-cpu", compiler="gcc-13"))
    assert_succeeded(built)
    [product] = built.products
    assert product.filename.startswith("tensorflow_cpu-2.20.0+")
    outcomes = {check.name: check.outcome for check in product.verification.checks}
    assert outcomes["floors"] == outcomes["library-paths"] == outcomes["trial"] == "passed"
    locks = built.of_type("planned")[-1].locks
    assert ("bazel", "7.4.1") in {(package.name, package.version) for package in locks["bazel"]}
    assert all(package.sha256 for lock in locks.values() for package in lock)


@pytest.mark.full
def test_a_wheel_that_computes_wrongly_is_kept_but_fails_the_build(build, tiny_tree):
    tiny_tree.replace(KERNELS, "a + b", "a - b")
    built = build(tiny_tree.recipe())
    assert built.outcome.code == "verification-failed"
    assert "10 + 32 gave -22" in built.text
    assert built.products[0].verification.status == "failed"


@pytest.mark.full
def test_preflight_stops_a_feature_that_does_not_reach_the_build(build, tiny_tree):
    tiny_tree.replace(".bazelrc", "build_with_mkl=true", "build_with_mlk=true")
    built = build(tiny_tree.recipe(features={"mkl": True}))
    assert built.outcome.code == "preflight-failed"
    assert "feature mkl should be on, but the build ignores that" in built.text


def test_a_configure_that_writes_nothing_fails_at_once(build, tiny_tree):
    tiny_tree.hook("configure", "exit 0")
    built = build(tiny_tree.recipe())
    assert built.outcome.code == "configure-failed"
    assert "did not write $SRC/.tf_configure.bazelrc" in built.outcome.message


def test_a_refusal_stops_the_build_unless_it_is_overruled(build, tiny_tree):
    recipe = tiny_tree.recipe(bazel="7.4.1")
    refused = build(recipe, until="source")
    assert (refused.outcome.code, refused.stages) == ("refused", ["source"])
    overruled = build(recipe, until="source", overruled=True)
    assert_succeeded(overruled)
    assert "OVERRULED" in overruled.text


def test_an_own_trees_bazelversion_is_followed(build, tiny_tree):
    (tiny_tree.folder / ".bazelversion").write_text("6.6.0\n")
    built = build(tiny_tree.recipe(bazel=None), until="source")
    assert built.of_type("planned")[-1].plan.recipe.bazel == "6.6.0"


def test_an_exact_rebuild_refuses_a_source_that_has_changed(build, tiny_tree):
    first = build(tiny_tree.recipe(), until="source").of_type("planned")[-1].source
    assert_succeeded(build(tiny_tree.recipe(), until="source", pinned_source=first))
    tiny_tree.replace(KERNELS, "hello", "goodbye")
    built = build(tiny_tree.recipe(), until="source", pinned_source=first)
    assert built.outcome.code == "source-changed"


def test_cuda_is_not_installed_before_its_licence_is_accepted(build, tiny_tree):
    cuda = {"version": "12.2", "cudnn": "8.9", "capabilities": ["8.6"]}
    built = build(tiny_tree.recipe(cuda=cuda), until="toolchain", overruled=True)
    assert built.outcome.code == "licence-not-accepted"
