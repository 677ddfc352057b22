"""The steps of Bazel on Windows that also run on Linux, through both kinds of script."""

import sys

import pytest

from builds.plans.steps import Run, Write
from tests.plans.routes.plans import plan_of, run_here, titled, write_tree

WINDOWS = "windows-x86_64"


def with_our_python(step):
    argv = (sys.executable, *step.argv[1:])
    return step.model_copy(update={"argv": argv, "env": {"PATH": "$HOST_PATH"}})


def test_packaging_finds_python_under_bazel_tensorflow(scripts):
    """As build_pip_package.sh of 2.14 looks for it. Bazel's own link is bazel-src."""
    *before, script = plan_of(tensorflow="2.15", platform=WINDOWS).steps_in("package")
    assert script.argv[0].endswith("build_pip_package.exe")
    env = {"PATH": "$HOST_PATH"}
    link = ("ln", "-s", "$WORK/execroot", "bazel-src")
    find = ("find", "-L", "./bazel-tensorflow/external", "-name", "python_*")
    steps = [
        Write(title="Unpack", stage="source", path="$SRC/WORKSPACE", content=""),
        Write(title="Fetch", stage="compile", path="$WORK/execroot/external/python_x", content=""),
        Run(title="Link, as Bazel does", stage="compile", argv=link, env=env),
        *map(with_our_python, before * 2),  # a resumed build comes this way again
        Run(title="Package", stage="package", argv=find, env=env),
    ]

    result = scripts.run(steps)

    assert result.returncode == 0, result.said
    assert "./bazel-tensorflow/external/python_x" in result.said


@pytest.mark.parametrize("developer_mode", [True, False])
def test_preflight_needs_the_right_to_make_symbolic_links(developer_mode, tmp_path):
    refusing = "import os\ndef refuse(*_): raise OSError('privilege not held')\nos.symlink = refuse"
    write_tree(tmp_path, {"sitecustomize.py": "" if developer_mode else refusing})
    step = titled(plan_of(tensorflow="2.18", platform=WINDOWS), "Try to make a symbolic link")
    step = with_our_python(step).model_copy(update={"env": {"PYTHONPATH": "$WORK"}})

    assert step.stage == "preflight"
    assert (run_here(step, tmp_path).returncode == 0) == developer_mode


@pytest.mark.parametrize(("tensorflow", "program"), [("2.10", "unzip"), ("2.15", "rsync")])
def test_a_program_that_only_packaging_calls_is_missed_in_preflight(tensorflow, program, tmp_path):
    step = titled(plan_of(tensorflow=tensorflow, platform=WINDOWS), f"Look for {program}")
    step = step.model_copy(update={"env": {"PATH": "$WORK/bin"}})
    write_tree(tmp_path, {"bin/sh": '#!/bin/sh\nexec /bin/sh "$@"\n'})

    assert step.stage == "preflight"
    assert run_here(step, tmp_path).returncode != 0
    write_tree(tmp_path, {f"bin/{program}": "#!/bin/sh\n"})
    assert run_here(step, tmp_path).returncode == 0
