"""TensorFlow's download rules patch with `git apply`, which a checkout above the build misleads."""

import subprocess

import pytest

from builds.plans.steps import Run, Write
from tests.fixtures.offline import run_tfwizard

DIFF = "diff --git a/file b/file\n--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n"
PATCHING = f"echo old >file && printf '{DIFF}' >diff && git apply -v diff && grep new file"


@pytest.fixture(autouse=True)
def checkout(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)


def test_a_script_applies_upstreams_patches(scripts):
    steps = [Write(title="", stage="source", path="$WORK/external/BUILD", content="")]
    for folder in ("$SRC", "$WORK/external"):
        details = {"argv": ("sh", "-c", PATCHING), "env": {"PATH": "$HOST_PATH"}, "cwd": folder}
        steps.append(Run(title="Patch", stage="source", **details))
    result = scripts.run(steps)
    assert result.returncode == 0, result.said


@pytest.mark.full
def test_a_worker_without_a_sandbox_applies_them(tiny_tree, tmp_path):
    tiny_tree.hook("configure", f'({PATCHING}) || exit 1\n(cd "$HOME" && {PATCHING}) || exit 1')
    arguments = ("build", tiny_tree.recipe_file(), "--until=configure", "--out", tmp_path / "out")
    built = run_tfwizard(*arguments, SANDBOX="off", DATA=tmp_path / "data")
    assert built.returncode == 0, built.said
