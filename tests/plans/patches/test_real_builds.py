"""A patch and an override, through `tfwizard build` and real Bazel."""

import hashlib
import subprocess
import sys

import pytest

from builds.worker.storage import cache
from tests.fixtures.trees import KERNELS, compiled_in


def build(recipe_file, out):
    argv = [sys.executable, "-m", "tfwizard", "build", recipe_file, "--out", out]
    return subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.full
def test_a_patch_and_an_override_change_the_wheel_but_not_the_cached_source(
    tiny_tree, packed, tmp_path
):
    archive = tiny_tree.pack(tmp_path / "source.tar.gz")
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    eigen = packed({"top/eigen_version.h": '#define EIGEN_VERSION "uploaded"\n'}, "zip")
    (tmp_path / "eigen.zip").write_bytes(eigen)
    recipe_file = tiny_tree.recipe_file(
        source={"archive": str(archive), "sha256": sha256},
        patches=[tiny_tree.greeting_patch('out << "greeting=patched";')],
        overrides=[{"name": "eigen_archive", "file": "eigen.zip", "strip_prefix": "top"}],
    )

    result = build(recipe_file, tmp_path / "out")

    assert result.returncode == 0, result.stdout
    [wheel] = (tmp_path / "out").glob("*.whl")
    found = compiled_in(wheel, tmp_path / "unpacked")
    assert (found["greeting"], found["eigen"]) == ("patched", "uploaded")
    for name in (KERNELS, "tensorflow/workspace.bzl"):
        [cached] = cache.location("trees", sha256).glob(f"**/{name}")
        assert cached.read_text() == (tiny_tree.folder / name).read_text()


def test_a_patch_that_does_not_apply_stops_the_build_at_once(tiny_tree, tmp_path):
    tiny_tree.replace(KERNELS, "greeting=hello", "greeting=changed")

    result = build(tiny_tree.recipe_file(patches=[tiny_tree.greeting_patch("")]), tmp_path / "out")

    assert result.returncode == 1
    assert f"Apply greeting.diff: {KERNELS} does not match hunk 1" in result.stdout
    assert "==> source" in result.stdout and "==> toolchain" not in result.stdout
