"""Cures for 2.18 to 2.22, tried with real compilers on real headers or on code of their shape."""

import subprocess
from io import BytesIO
from pathlib import Path

import pytest

from builds.core import versions
from builds.diagnosis import diagnose
from builds.plans.planner import plan
from builds.plans.steps import Edit, Install
from builds.recipes import changes, presets
from builds.worker.run_context import RunContext
from builds.worker.source.edits import apply_edit
from builds.worker.tools import toolchains
from tests.fixtures.headers import Headers
from tests.plans.routes.plans import compile_step, tool, write_tree
from tests.recipes.judging import recipe

SAMPLES = Path(__file__).with_name("samples")
SORTING = '#include "tensorflow/core/kernels/gpu_prim.h"\n'
SPLITTING = (SAMPLES / "splitting.cu.cc").read_text()
PASS = (SAMPLES / "quant_params_pass.cc").read_text()
CASTS = (SAMPLES / "casts.cc").read_text()
# A header of 2.19 includes these two, which its wheel lacks in that place.
LLVM = {
    f"llvm/ADT/{name}.h": "#include <vector>\n"
    f"namespace llvm {{ template <typename T> using {name} = std::vector<T>; }}\n"
    for name in ("ArrayRef", "SmallVector")
}
ALIGNOF = (
    "#include <stddef.h>\nint align(void) { return offsetof(struct { char c; int i; }, i); }\n"
)


class DownloadedCuda(Headers):
    """Bazel downloads CUDA for these releases. conda-forge's packages of it stand in."""

    def tool(self, name):
        if name != "cuda":
            return super().tool(name)
        version = f"cuda-version={versions.series(self.plan.recipe.cuda.version)}"
        parts = ("cuda-nvcc-impl", "cuda-cccl", "libcurand-dev", "libcusparse-dev")
        step = Install(title="", stage="toolchain", name="cuda", conda=(version, *parts))
        prefix = toolchains.install(step, RunContext()).folder
        (toolkit := self.edited / "toolkit").mkdir()
        for folder in ("bin", "nvvm", "targets", "targets/x86_64-linux/include"):
            (toolkit / folder.rpartition("/")[2]).symlink_to(prefix / folder)
        return write_tree(self.edited, LLVM)


def without(cure, made):
    return changes.apply(made, {f"cures.{cure}": False})


def diagnosed(result):
    assert result.returncode != 0
    return diagnose(BytesIO(result.stdout.encode()))[0].rule


def run(*argv, folder):
    return subprocess.run(
        argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.mark.parametrize(
    ("cure", "release", "file", "text"),
    [
        (
            "quant-params-constructor",
            "2.19",
            "tensorflow/compiler/mlir/lite/transforms/default_quant_params.cc",
            PASS,
        ),
        ("dtensor-unqualified-casts", "2.20", "tensorflow/dtensor/mlir/shape_utils.cc", CASTS),
        ("dtensor-unqualified-casts", "2.21", "tensorflow/dtensor/mlir/spmd_expansion.cc", CASTS),
    ],
    ids=["constructor", "casts-2.20", "casts-2.21"],
)
def test_gcc_compiles_what_only_clang_accepted(tmp_path, cure, release, file, text):
    write_tree(tmp_path, {file: text})
    argv = ("g++", "-std=c++17", "-fsyntax-only", file)
    assert diagnosed(run(*argv, folder=tmp_path)) == cure

    for step in plan(recipe(release, compiler="gcc")).steps:
        if isinstance(step, Edit) and step.file == file:
            apply_edit(step, tmp_path)
    assert run(*argv, folder=tmp_path).returncode == 0


@pytest.mark.toolchains
def test_clang_20_compiles_the_old_upb(tmp_path):
    def compiled(made):
        planned = plan(made)
        clang = toolchains.install(tool(planned, "compiler"), RunContext()).folder / "bin/clang"
        options = (one for one in compile_step(planned).argv if one.startswith("--copt="))
        flags = (*(one.removeprefix("--copt=") for one in options), "-pedantic", "-Werror")
        return run(clang, *flags, "-std=c99", "-fsyntax-only", "upb.c", folder=tmp_path)

    write_tree(tmp_path, {"upb.c": ALIGNOF})
    made = recipe("2.19", compiler="clang-20")
    assert compiled(made).returncode == 0
    assert diagnosed(compiled(without("upb-offsetof-c23", made))) == "upb-offsetof-c23"


@pytest.mark.toolchains
def test_gcc_compiles_eigen_for_a_cpu_with_half_precision_instructions(tmp_path):
    made, source = recipe("2.19", compiler="gcc", cpu="sapphirerapids"), '#include "Eigen/Core"\n'
    result = Headers(made, tmp_path / "cured").compile(source)
    assert result.returncode == 0, result.stdout
    uncured = Headers(without("eigen-avx512-fp16", made), tmp_path / "uncured")
    assert diagnosed(uncured.compile(source)) == "eigen-avx512-fp16"


@pytest.mark.toolchains
def test_the_default_of_2_19_for_a_blackwell_gpu_compiles_its_kernels(tmp_path):
    made = recipe("2.19", cuda={"capabilities": "12.0"})
    result = DownloadedCuda(made, tmp_path / "cured").compile_kernel(SORTING + SPLITTING)
    assert result.returncode == 0, result.stdout
    for cure, source in (("cub-specializations", SORTING), ("shared-memory-alignment", SPLITTING)):
        uncured = DownloadedCuda(without(cure, made), tmp_path / cure)
        assert diagnosed(uncured.compile_kernel(source)) == cure


@pytest.mark.toolchains
def test_the_preset_rtx_50_compiles_its_kernels(tmp_path):
    headers = DownloadedCuda(presets.find("rtx-50").recipe, tmp_path)
    result = headers.compile_kernel(SORTING + SPLITTING)
    assert result.returncode == 0, result.stdout
