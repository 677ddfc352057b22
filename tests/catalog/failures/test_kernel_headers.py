"""Cures for CUDA builds, tried on the releases' real headers with the plans' own compilers."""

from io import BytesIO

import pytest

from builds.diagnosis import diagnose
from tests.fixtures.headers import Headers
from tests.recipes.judging import levels, recipe

SORTING = '#include "tensorflow/core/kernels/gpu_prim.h"\n'
LANE = """
#include "tensorflow/core/util/gpu_device_functions.h"
__global__ void lane(unsigned* out) { *out = tensorflow::GpuLaneId(); }
"""
NVCC = {"version": "12.2", "cudnn": "8.9", "capabilities": ["8.6"], "compiler": "nvcc"}


def failure_without(cure, source, folder, release, **keys):
    """The known failure that the compiler's output is diagnosed as."""
    uncured = recipe(release, **keys, cures={cure: False})
    result = Headers(uncured, folder / "uncured").compile_kernel(source)
    assert result.returncode != 0
    return diagnose(BytesIO(result.stdout.encode()))[0].rule


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("release", "cuda"), [("2.14", {"version": "12.2", "cudnn": "8.9"}), ("2.15", True)]
)
def test_clang_16_compiles_the_sorting_kernels_of_cuda_12(tmp_path, release, cuda):
    result = Headers(recipe(release, cuda=cuda), tmp_path / "cured").compile_kernel(SORTING)
    assert result.returncode == 0, result.stdout
    cure = "cuda-variadic-functions"
    assert failure_without(cure, SORTING, tmp_path, release, cuda=cuda) == cure


@pytest.mark.toolchains
@pytest.mark.parametrize("release", ["2.16", "2.17"])
def test_nvcc_compiles_a_kernel_with_clang_as_its_host(tmp_path, release):
    keys = {"compiler": "clang-17", "cuda": NVCC}
    result = Headers(recipe(release, **keys), tmp_path / "cured").compile_kernel(LANE)
    assert result.returncode == 0, result.stdout
    cure = "nvcc-clang-lane-id"
    assert failure_without(cure, LANE, tmp_path, release, **keys) == cure


def test_clang_is_refused_as_the_host_of_nvcc_until_a_release_has_a_config_for_it():
    assert levels(recipe("2.15", compiler="clang-16", cuda=NVCC))["nvcc-needs-gcc"] == "refuse"
    assert "refuse" not in levels(recipe("2.16", compiler="clang-17", cuda=NVCC)).values()
    flags = ["--config=nvcc_clang"]
    assert levels(recipe("2.15", cuda=True, bazel_flags=flags))["config-undefined"] == "refuse"
