"""Each release's default tools, installed on a bare worker, take the tiny tree to a wheel."""

import re

import pytest

from builds.core import versions
from builds.recipes.checks import check
from builds.worker.run_context import RunContext
from builds.worker.tools import toolchains
from tests.fixtures.trees import TinyTree
from tests.toolchains import bare
from tests.toolchains.defaults import Default, every_default

pytestmark = pytest.mark.timeout(3600)  # the first build of each may have gigabytes to install
# What a worker must have of its own where the registries have no CUDA of that age.
OWN_CUDA = {"cuda-unobtainable", "compiler-unobtainable"}


def build(default, folder):
    """The finished process. Its `other_cuda` is the version that stood in, if one did."""
    keys, options, folders = {"bazel": default.bazel, "cuda": default.cuda}, [], []
    if not default.takes_bazel(default.bazel):
        options.append("--force")
    version = None
    if default.downloads_cuda:
        version, toolkit = default.install_downloaded_cuda()
        folders.append(toolkit)
        keys["cuda"] = {"path": str(toolkit)}
    tree = TinyTree(folder / "tree", default.recipe.tensorflow)
    built = bare.build(
        tree, folder / "out", *options, tool_folders=folders, programs=default.own_programs, **keys
    )
    fallback = re.search(r"of CUDA [\d.]+, so this build uses (\d+\.\d+)", built.said)
    built.other_cuda = fallback[1] if fallback else version
    return built


@pytest.fixture(scope="module")
def builds_so_far():
    """By toolchain: the default that was built with it, and how that ended."""
    return {}


@pytest.fixture
def try_default(builds_so_far, record_property, tmp_path):
    def run(default):
        row = default.cells()
        record_property("toolchain", row)
        worker = bare.BARE.model_copy(update={"programs": default.own_programs})
        concerns = {finding.code for finding in check(default.recipe, worker).concerns}
        if not default.is_in_registries:
            assert "cuda-unobtainable" in concerns and concerns <= OWN_CUDA
            row["Result"] = "not built: no registry has this CUDA"
            return
        assert not concerns
        if default.toolchain not in builds_so_far:
            builds_so_far[default.toolchain] = (default, build(default, tmp_path))
        first, built = builds_so_far[default.toolchain]
        row |= default.cells(built.other_cuda)
        outcomes = bare.require_verified(built)
        if versions.at_least(default.bazel, "0.24"):  # the first that lists its compile commands
            assert outcomes["cpu-flags"] == "passed"
        if default.cuda:
            assert outcomes["gpu-code"] == "passed"
        row["Result"] = re.search(r"(?m)\.whl \((.+)\)$", built.said)[1]
        if first != default:
            for step in default.installs:  # its Python packages may differ
                toolchains.install(step, RunContext())
            row["Result"] += f", as {first.series}"

    return run


@pytest.mark.toolchains
@pytest.mark.parametrize("default", every_default(), ids=str)
def test_every_default_reaches_a_verified_wheel(try_default, default):
    try_default(default)


@pytest.mark.full
@pytest.mark.parametrize("default", [Default("1.15"), Default("2.17")], ids=str)
def test_a_sample_of_the_defaults_reaches_a_verified_wheel(try_default, default):
    try_default(default)
