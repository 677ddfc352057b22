"""What the defaults and the checks do about CUDA, cuDNN and the system root from 2.18 on."""

import pytest

from builds import catalog
from builds.recipes import changes
from builds.recipes.checks import check
from tests.recipes.judging import finding, levels, recipe, worker

HERMETIC = [release for release in catalog.releases() if release.cuda_scheme == "hermetic"]


@pytest.mark.parametrize("release", HERMETIC, ids=lambda release: release.series)
def test_no_gpu_leads_to_a_toolkit_that_is_refused_or_cannot_be_downloaded(release):
    for capability in catalog.capabilities():
        made = recipe(release.series, cuda={"capabilities": capability})
        assert catalog.exact_entry(made.cuda.version, release.hermetic_cuda), capability
        refusals = check(made, find_fixes=False).refusals
        if not any(one.field == "cuda.capabilities" for one in refusals):
            assert not refusals, capability


def test_a_gpu_that_needs_cuda_12_9_is_sent_from_2_20_to_2_21():
    spark = recipe("2.20", cuda={"capabilities": "12.1"})
    nearest = changes.apply(spark, finding("capability-not-compiled", spark).fixes[0].changes)
    assert (nearest.tensorflow, nearest.cuda.capabilities) == ("2.21.0", ("12.1",))
    assert not check(nearest).refusals


@pytest.mark.parametrize("version", ["13.0", "13.1"])
def test_cuda_13_is_sent_from_2_21_to_2_22_with_nvcc(version):
    early = recipe("2.21", cuda=version)
    fixed = [changes.apply(early, fix.changes) for fix in finding("cuda-too-new", early).fixes]
    [later] = (one for one in fixed if one.cuda.version == early.cuda.version)
    assert (later.tensorflow[:4], later.cuda.compiler) == ("2.22", "nvcc")
    by_clang = changes.apply(later, {"cuda.compiler": "clang"})
    assert levels(by_clang)["clang-lacks-cuda"] == "refuse"


@pytest.mark.parametrize("cudnn", ["9.11", "9.16", "9"])
def test_a_cudnn_that_dropped_the_gpu_is_refused(cudnn):
    pascal = recipe("2.21", cuda={"cudnn": cudnn, "capabilities": "6.1, 8.6"})
    found = finding("cudnn-lacks-gpu", pascal)
    assert found.level == "refuse" and "capability 6.1." in found.message
    mended = changes.apply(pascal, found.fixes[0].changes)
    assert mended.cuda.capabilities == pascal.cuda.capabilities and check(mended).verdict == "fine"


def test_the_default_gpus_are_those_that_the_chosen_cudnn_serves():
    assert "6.0" in recipe("2.21", cuda={"cudnn": "9.10"}).cuda.capabilities
    newer = recipe("2.21", cuda={"cudnn": "9.16"})
    assert newer.cuda.capabilities[0] == "8.0" and not check(newer).refusals


@pytest.mark.parametrize(
    ("release", "keys", "is_needed"),
    [
        ("2.17", {"cuda": True}, False),
        ("2.18", {"cuda": True}, True),
        ("2.20", {}, False),
        ("2.21", {"cuda": True}, False),
        ("2.21", {"cuda": True, "compiler": "clang-20"}, True),
    ],
)
def test_a_worker_without_binutils_is_told_where_cuda_needs_them(release, keys, is_needed):
    assert ("ar-missing" in levels(recipe(release, **keys), worker())) == is_needed
    assert "ar-missing" not in levels(recipe(release, **keys), worker(programs=("git", "ar")))
