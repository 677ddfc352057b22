"""The cure for the packaging script of 2.13, with real libraries and real setuptools."""

import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pytest

from builds.diagnosis import diagnose
from builds.worker.run_context import RunContext
from builds.worker.tools import toolchains
from tests.plans.routes.plans import edited, plan_of, tool

SAMPLES = Path(__file__).with_name("samples")
CURE = "libtensorflow-cc-missing"
FOLDER = "tensorflow/tools/pip_package"
# As in 2.13.1, Bazel's files are copied to TMPDIR, and the manifest then chooses among them.
TREE = {
    f"{FOLDER}/build_pip_package.sh": (SAMPLES / "build_pip_package.sh").read_text(),
    f"{FOLDER}/MANIFEST.in": "recursive-include * *.so *.so.[0-9]\n",
    f"{FOLDER}/setup.py": (
        "from setuptools import setup\n"
        "setup(name='tensorflow', packages=['tensorflow'], include_package_data=True)\n"
    ),
    "runfiles/tensorflow/__init__.py": (
        "import ctypes\nprint(ctypes.CDLL(__path__[0] + '/_pywrap.so').ask())\n"
    ),
    "cc.c": "int answer(void) { return 42; }\n",
    "pywrap.c": "int answer(void);\nint ask(void) { return answer(); }\n",
}


def import_of_the_wheel(folder, *, with_link=False, **keys):
    planned = plan_of(tensorflow="2.13", **keys)
    edited(planned, folder, TREE)
    library = folder / "runfiles/tensorflow/libtensorflow_cc.so.2.13.1"
    if with_link:
        library.with_name("libtensorflow_cc.so.2").symlink_to(library)
    python = toolchains.install(tool(planned, "python"), RunContext()).folder / "bin/python"
    shared = ["cc", "-shared", "-fPIC", "-o"]
    for argv in (
        [*shared, library, "cc.c", "-Wl,-soname,libtensorflow_cc.so.2"],
        [*shared, library.with_name("_pywrap.so"), "pywrap.c", library, "-Wl,-rpath,$ORIGIN"],
        ["bash", f"{FOLDER}/build_pip_package.sh", folder / "staged", python],
    ):
        subprocess.run(argv, cwd=folder, check=True)
    [wheel] = folder.glob("staged/dist/*.whl")
    shutil.unpack_archive(wheel, folder / "installed", "zip")
    argv = [sys.executable, "-c", "import tensorflow"]
    return subprocess.run(argv, cwd=folder / "installed", capture_output=True)


@pytest.mark.full
@pytest.mark.parametrize("with_link", [False, True])
def test_the_wheel_of_2_13_imports(tmp_path, with_link):
    result = import_of_the_wheel(tmp_path, with_link=with_link)
    assert result.stdout == b"42\n", result.stderr


@pytest.mark.full
def test_without_the_cure_it_lacks_its_library(tmp_path):
    said = import_of_the_wheel(tmp_path, cures={CURE: False}).stderr
    assert diagnose(BytesIO(said))[0].rule == CURE
