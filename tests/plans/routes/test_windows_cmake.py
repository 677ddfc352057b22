"""The windows-cmake preset. Its edits go through real CMake and a real compiler, on small files."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from builds.core.errors import BuildFailure
from builds.plans.steps import Edit, Fetch
from tests.plans.routes.plans import edited, plan_of, preset_plan, titled, write_tree

SAMPLES = Path(__file__).with_name("samples")
CMAKE = "tensorflow/contrib/cmake"
LISTS = f"{CMAKE}/CMakeLists.txt"
PACKETS = "third_party/eigen3/unsupported/Eigen/CXX11/src/FixedPoint/PacketMathAVX2.h"
FILES = {
    LISTS: (SAMPLES / "cuda_lists.cmake").read_text(),
    f"{CMAKE}/external/re2.cmake": "ExternalProject_Add(re2\n  CMAKE_CACHE_ARGS\n    -DA=1\n)\n",
    f"{CMAKE}/external/eigen.cmake": (SAMPLES / "eigen.cmake").read_text(),
    PACKETS: (SAMPLES / "PacketMathAVX2.h").read_text(),
}


@pytest.fixture(scope="module")
def planned():
    return preset_plan("windows-cmake")


@pytest.fixture
def cmake():
    from builds.worker.tools import conda

    return shutil.which("cmake") or conda.program("cmake", "cmake")


def test_cuda_changes_everywhere_together(planned, tmp_path, cmake):
    files = edited(planned, tmp_path, FILES)
    (tmp_path / "show.cmake").write_text(
        'macro(find_package)\n message("${ARGV}")\nendmacro()\n'
        'macro(add_definitions)\n message("${ARGV}")\nendmacro()\n'
        f"set(GPU ON)\ninclude({LISTS})\n"
        'message("${CUDA_NVCC_FLAGS}")\nmessage("${information}")\n'
    )

    shown = subprocess.run(
        [cmake, "-P", "show.cmake"], cwd=tmp_path, capture_output=True, text=True
    )

    targets = [f'-gencode;arch=compute_{n},code="sm_{n},compute_{n}"' for n in (30, 35, 52, 61)]
    assert shown.stderr.splitlines() == [
        "CUDA;9.0;REQUIRED",
        "-DTF_EXTRA_CUDA_CAPABILITIES=3.0,3.5,5.2,6.1;-DOTHER=3.0",
        ";".join([*targets, "-ftz=true"]),
        "cudart_dll_name=cudart64_90.dll;cuda_version_number=9.0;"
        "cudnn_dll_name=cudnn64_7.dll;cudnn_version_number=7",
    ]
    listed = ",".join(f'CudaVersion("{each}")' for each in ("3.0", "3.5", "5.2", "6.1"))
    assert (tmp_path / "cuda_config.h").read_text().splitlines() == [
        f"#define TF_CUDA_CAPABILITIES {listed}",
        '#define TF_CUDA_VERSION "64_90"',
        '#define TF_CUDNN_VERSION "64_7"',
    ]
    assert files[f"{CMAKE}/external/re2.cmake"].split()[1:4] == [
        *("CMAKE_CACHE_ARGS", "-DRE2_BUILD_TESTING:BOOL=OFF", "-DA=1")
    ]


def test_a_script_makes_the_same_edits(planned, scripts, tmp_path):
    folder = write_tree(tmp_path / "original", FILES)
    copy = Fetch(title="Copy", stage="source", kind="folder", url=str(folder), into="$SRC")

    result = scripts.run([copy, *(step for step in planned.steps if isinstance(step, Edit))])

    assert result.returncode == 0, result.said
    expected = edited(planned, tmp_path / "worker", FILES)
    assert {name: (scripts.src / name).read_text() for name in FILES} == expected


def test_cmake_takes_eigen_from_the_override(planned, tmp_path, cmake):
    edited(planned, tmp_path, FILES)
    into = titled(planned, "Fetch the replacement").into.removeprefix("$SRC/")
    project = "cmake_minimum_required(VERSION 3.10)\nproject(x NONE)\ninclude(external/eigen.cmake)"
    write_tree(tmp_path, {f"{into}/revision": "the override", LISTS: project})

    subprocess.run([cmake, "-S", CMAKE, "-B", "build"], cwd=tmp_path, check=True)
    subprocess.run([cmake, "--build", "build"], cwd=tmp_path, check=True)

    assert (tmp_path / "build/revision").read_text() == "the override"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the intrinsics are x86's")
def test_the_supplied_intrinsics_pick_the_right_lanes(planned, tmp_path):
    edited(planned, tmp_path, FILES)
    (tmp_path / "main.cc").write_text(
        f'#include <immintrin.h>\n#define _MSC_VER 1900\n#include "{PACKETS}"\n'
        "int main() { char b[32]; for (int i = 0; i < 32; i++) b[i] = i;\n"
        "  __m256i v = _mm256_loadu_si256((__m256i*)b);\n"
        "  return Eigen::byte(v) != 21 || Eigen::word(v) != 19 * 256 + 18; }\n"
    )
    subprocess.run(["g++", "-mavx", "main.cc", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0


def test_a_missing_name_stops_the_build_and_names_the_file(planned, tmp_path):
    changed = FILES | {LISTS: FILES[LISTS].replace("cudart_dll_name", "renamed")}
    with pytest.raises(BuildFailure, match=r"cudart_dll_name.*cmake/CMakeLists\.txt has no match"):
        edited(planned, tmp_path, changed)


def test_flags_reach_cmake_but_never_a_batch_file():
    flags = ['/DNAME="a & b"']
    planned = plan_of(
        tensorflow="1.1", platform="windows-x86_64", cpu="sandybridge", compiler_flags=flags
    )
    assert titled(planned, "Generate").env["CXXFLAGS"] == r'/arch:AVX "/DNAME=\"a & b\""'
    assert "NAME" not in titled(planned, "Write compile.bat").content
