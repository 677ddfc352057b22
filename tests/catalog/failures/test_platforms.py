"""The cures for other systems, each run on a few lines that have the shape of upstream's.

The recipe is also tried with its cure switched off, and then the fault must show.
"""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from builds import catalog
from builds.plans.steps import Edit, Fetch
from builds.worker.run_context import RunContext
from builds.worker.tools import conda, toolchains
from tests.plans.routes.plans import compile_step, edited, plan_of, tool, write_tree

SAMPLES = Path(__file__).with_name("samples")
WINDOWS = "windows-x86_64"
CMAKE, MAKEFILE = "tensorflow/contrib/cmake", "tensorflow/contrib/makefile"
both_ways = pytest.mark.parametrize("cured", [True, False], ids=["cured", "uncured"])


def planned(cure, cured, **keys):
    """With the edits of that cure alone."""
    whole = plan_of(cures={cure: cured}, **keys)
    title = catalog.cures()[cure].title
    steps = (step for step in whole.steps if not isinstance(step, Edit) or step.title == title)
    return whole.model_copy(update={"steps": tuple(steps)})


def succeeds(*argv, cwd, **details):
    return subprocess.run(argv, cwd=cwd, **details).returncode == 0


def options(made, name):
    words = compile_step(made).argv
    return [word.partition("=")[2] for word in words if word.startswith(f"--{name}=")]


def defines(made, name):
    return [option for option in options(made, name) if option.startswith("-D")]


@pytest.fixture
def cmake():
    return shutil.which("cmake") or conda.program("cmake", "cmake")


def bazel(version, folder, *words):
    step = tool(plan_of(tensorflow="2.15", bazel=version), "bazel")
    launcher = toolchains.install(step, RunContext()).folder / "launcher/bazel"
    env = {"PATH": os.defpath, "HOME": str(folder), "USER": "builder"}
    startup = ("--batch", f"--output_user_root={folder}/user", f"--output_base={folder}/base")
    return succeeds(launcher, *startup, *words, cwd=folder / "src", env=env)


# Visual Studio says that it compiles C++98, so Eigen's half converts to an int without a cast.
HALF_H = "Eigen/src/Core/arch/CUDA/Half.h"
HALF = (SAMPLES / "half.cc").read_text()


def adds_halves(header, folder):
    assert header.is_file()
    compiles = succeeds("g++", "-xc++", header, "-o", "add", cwd=folder)
    return compiles and succeeds("./add", cwd=folder)


@both_ways
def test_the_eigen_that_cmake_unpacks_adds_halves(cured, cmake, tmp_path):
    cuda = {"version": "9.0", "capabilities": ["6.1"]}
    made = planned("toolkit-hadd", cured, tensorflow="1.4", platform=WINDOWS, cuda=cuda)
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(x NONE)\ninclude(external/eigen.cmake)\n"
    project = (
        "include(ExternalProject)\nExternalProject_Add(eigen\n    PREFIX eigen\n"
        f"    URL {tmp_path}/archive\n"
        '    CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND ""\n)\n'
    )
    files = {f"{CMAKE}/CMakeLists.txt": lists, f"{CMAKE}/external/eigen.cmake": project}
    edited(made, tmp_path, files | {f"archive/{HALF_H}": HALF})

    assert succeeds(cmake, "-S", CMAKE, "-B", "build", cwd=tmp_path)
    assert succeeds(cmake, "--build", "build", cwd=tmp_path)

    assert adds_halves(tmp_path / "build/eigen/src/eigen" / HALF_H, tmp_path) == cured


REPO_BZL = (SAMPLES / "repo.bzl").read_text()


@pytest.mark.toolchains
@both_ways
def test_the_eigen_that_bazel_unpacks_adds_halves(cured, packed, tmp_path):
    made = planned("toolkit-hadd", cured, tensorflow="1.12", platform=WINDOWS, cuda=True)
    (archive := tmp_path / "eigen.tar.gz").write_bytes(packed({f"top/{HALF_H}": HALF}))
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    files = {
        "WORKSPACE": 'load("//third_party:repo.bzl", "tf_http_archive")\n'
        f'tf_http_archive(name="eigen_archive", urls=["{archive.as_uri()}"], sha256="{sha256}")\n',
        "third_party/BUILD": "",
        "third_party/repo.bzl": REPO_BZL,
        f"{CMAKE}/external/eigen.cmake": "ExternalProject_Add(eigen)\n",
    }
    edited(made, tmp_path / "src", files)

    assert bazel("0.17.2", tmp_path, "query", "@eigen_archive//:all_files")

    assert adds_halves(tmp_path / "base/external/eigen_archive" / HALF_H, tmp_path) == cured


BITBUCKET = "https://bitbucket.org/eigen/eigen/get/0123456789ab.tar.gz"
MIRRORS = [
    BITBUCKET.replace("https://", f"{mirror}/")
    for mirror in (
        "http://bazel-mirror.storage.googleapis.com",
        "http://mirror.bazel.build",
        "https://storage.googleapis.com/mirror.tensorflow.org",
    )
]


def workspace(*urls):
    return {"tensorflow/workspace.bzl": "".join(f'    "{url}",\n' for url in urls)}


@both_ways
@pytest.mark.parametrize("mirror", MIRRORS[:2])
def test_cmake_takes_eigen_from_the_mirror(cured, mirror, cmake, tmp_path):
    script = (SAMPLES / "eigen_url.cmake").read_text()
    name = f"{CMAKE}/external/eigen.cmake"
    made = planned("cmake-eigen-mirror", cured, tensorflow="1.2", platform=WINDOWS)
    edited(made, tmp_path, {name: script} | workspace(mirror, BITBUCKET))

    said = subprocess.run([cmake, "-P", name], cwd=tmp_path, capture_output=True, text=True)

    assert said.stderr.split() == [mirror if cured else BITBUCKET]


@both_ways
@pytest.mark.parametrize(
    ("tensorflow", "start", "left_out", "urls"),
    [
        ("1.1", "http.*", "bazel-mirror", [MIRRORS[0], BITBUCKET]),
        ("1.4", "http.*", "bazel-mirror", [BITBUCKET, MIRRORS[1]]),
        ("1.12", "http.*", "mirror.bazel", [MIRRORS[1], BITBUCKET]),
        ("2.0", "https://", "mirror.bazel", [MIRRORS[2], BITBUCKET]),
    ],
)
def test_the_ios_script_takes_eigen_from_the_mirror(
    cured, tensorflow, start, left_out, urls, tmp_path
):
    search = f"grep -o '{start}bitbucket.org/eigen/.*gz' $BZL_FILE_PATH | grep -v {left_out}"
    name = f"{MAKEFILE}/download_dependencies.sh"
    script = f'BZL_FILE_PATH=tensorflow/workspace.bzl\nEIGEN_URL="$({search} | head -n1)"\n'
    made = planned("makefile-eigen-mirror", cured, tensorflow=tensorflow, platform="ios")
    edited(made, tmp_path, {name: f"{script}echo $EIGEN_URL\n"} | workspace(*urls))

    [taken] = subprocess.check_output(["bash", name], cwd=tmp_path, text=True).split()

    assert taken in urls
    assert (taken != BITBUCKET) == cured


@both_ways
@pytest.mark.parametrize("call", ["wget ${url} -P ${tempdir}", 'wget -P "${tempdir}" "${url}"'])
def test_the_ios_script_downloads_a_zip_without_wget(cured, call, served_folder, tmp_path):
    folder, address = served_folder
    (folder / "gemmlowp.zip").write_text("the archive")
    name = f"{MAKEFILE}/download_dependencies.sh"
    script = f"set -e\nurl={address}/gemmlowp.zip tempdir=got\n  {call}\n"
    edited(
        planned("makefile-wget", cured, tensorflow="1.4", platform="ios"), tmp_path, {name: script}
    )
    (tmp_path / "got").mkdir()
    (tmp_path / "curl").symlink_to(shutil.which("curl"))

    succeeds(shutil.which("bash"), name, cwd=tmp_path, env={"PATH": str(tmp_path)})

    assert [file.read_text() for file in (tmp_path / "got").iterdir()] == ["the archive"] * cured


@pytest.mark.toolchains
@both_ways
def test_bazel_knows_win_clang(cured, tmp_path):
    made = planned("win-clang-config", cured, tensorflow="2.19", platform=WINDOWS)
    edited(made, tmp_path / "src", {"WORKSPACE": "", ".bazelrc": "build:windows --copt=/W0\n"})
    assert "win_clang" in options(made, "config")

    assert bazel("6.5.0", tmp_path, "info", "--config=win_clang", "release") == cured


@pytest.mark.parametrize("own", ["", "build:win_clang --config=win_clang_base\n"])
def test_a_script_defines_win_clang_only_where_it_is_missing(own, scripts, tmp_path):
    files = {".bazelrc": f"# Options\nbuild:win_clang_base --copt=/W0\n{own}"}
    folder = write_tree(tmp_path / "original", files)
    made = planned("win-clang-config", True, tensorflow="2.20", platform=WINDOWS)
    copy = Fetch(title="Copy", stage="source", kind="folder", url=str(folder), into="$SRC")

    result = scripts.run([copy, *(step for step in made.steps if isinstance(step, Edit))])

    assert result.returncode == 0, result.said
    text = (scripts.src / ".bazelrc").read_text()
    assert text.endswith(files[".bazelrc"])
    assert ("--compiler=clang-cl" in text) == (not own)


@both_ways
@pytest.mark.parametrize("option", ["copt", "host_copt"])
def test_a_new_visual_studios_library_accepts_the_default_clang(cured, option, tmp_path):
    (tmp_path / "library.cc").write_text(
        "#if __clang_major__ < 19 && !defined(_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH)\n"
        "#error STL1000\n#endif\n"
        "#ifndef _MSVC_STL_USE_ABORT_AS_DOOM_FUNCTION\n"
        "void stop() { builtin_of_clang_19(); }\n#endif\n"
    )
    made = planned("msvc-library-version", cured, tensorflow="2.21", platform=WINDOWS)
    argv = ["g++", "-fsyntax-only", "-D__clang_major__=18", *defines(made, option), "library.cc"]

    assert succeeds(*argv, cwd=tmp_path) == cured


def attributes(build_file):
    """Those of its one rule, for a system that no branch of a select names."""
    found = {}
    names = {"select": lambda branches: branches["//conditions:default"], "glob": list}
    exec(build_file, names | {"cc_library": found.update})
    return found


@both_ways
@pytest.mark.parametrize("option", ["copt", "host_copt"])
def test_zlib_compiles_where_clang_defines_target_os_mac(cured, option, tmp_path):
    (tmp_path / "zutil.c").write_text(
        "#if defined(TARGET_OS_MAC) && !defined(fdopen)\n#define fdopen(a, b) ((void*)0)\n#endif\n"
        "#include <stdio.h>\n"
    )
    made = planned("xcode-target-macros", cured, tensorflow="2.17", platform="macos-arm64")
    argv = ["gcc", "-fsyntax-only", "-DTARGET_OS_MAC", *defines(made, option), "zutil.c"]

    assert succeeds(*argv, cwd=tmp_path) == cured


@both_ways
def test_libpng_compiles_where_clang_defines_target_os_mac(cured, tmp_path):
    build_file = (SAMPLES / "png.BUILD").read_text()
    # _MATH_H is glibc's name for the guard that macOS calls __MATH_H__.
    source = "#if defined(TARGET_OS_MAC) && !defined(_MATH_H)\n#include <fp.h>\n#endif\n"
    made = planned("xcode-target-macros", cured, tensorflow="2.17", platform="macos-arm64")
    files = edited(made, tmp_path, {"third_party/png.BUILD": build_file, "png.c": source})
    rule = attributes(files["third_party/png.BUILD"])
    argv = ["gcc", "-fsyntax-only", "-DTARGET_OS_MAC", *rule["copts"], *rule["srcs"]]

    assert succeeds(*argv, cwd=tmp_path) == cured


@both_ways
@pytest.mark.parametrize("option", ["copt", "host_copt"])
def test_gcc_converts_between_vector_types(cured, option, tmp_path):
    (tmp_path / "neon.cc").write_text(
        "typedef signed char bytes __attribute__((vector_size(8)));\n"
        "typedef unsigned words __attribute__((vector_size(8)));\n"
        "words stored(bytes value) { return value; }\n"
    )
    made = planned("neon-conversions", cured, tensorflow="1.14", platform="linux-aarch64")
    flags = [flag for flag in options(made, option) if flag.startswith("-f")]

    assert succeeds("g++", "-fsyntax-only", *flags, "neon.cc", cwd=tmp_path) == cured


@both_ways
@pytest.mark.parametrize(
    ("tensorflow", "name"),
    [("1.10", "third_party/aws.BUILD"), ("1.13", "third_party/aws/BUILD.bazel")],
)
def test_the_aws_sdk_has_its_system_functions_on_aarch64(cured, tensorflow, name, tmp_path):
    build_file = (SAMPLES / "aws.BUILD").read_text()
    files = {
        name: build_file,
        "client.cpp": "int home();\nint main() { return home(); }\n",
        "aws-cpp-sdk-core/source/platform/linux-shared/home.cpp": "int home() { return 0; }\n",
    }
    made = planned("aws-on-aarch64", cured, tensorflow=tensorflow, platform="linux-aarch64")
    rule = attributes(edited(made, tmp_path, files)[name])
    sources = [file for pattern in rule["srcs"] for file in tmp_path.glob(pattern)]

    assert rule["defines"] == []
    assert succeeds("g++", *sources, cwd=tmp_path) == cured
