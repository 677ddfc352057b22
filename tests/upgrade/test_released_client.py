"""The commands of release 5059b39, taken from the history, against today's server."""

import hashlib
import shutil
import subprocess
import sys

import pytest

from tests.service.composed import CHECKOUT


@pytest.mark.full
def test_its_client_submits_follows_and_downloads(service, tiny_tree, tmp_path, monkeypatch):
    archive, release, out = tmp_path / "release.zip", tmp_path / "release", tmp_path / "out"
    argv = ["git", "archive", "--output", archive, "5059b39", "builds", "tfwizard"]
    if subprocess.run(argv, cwd=CHECKOUT).returncode:
        pytest.skip("this checkout lacks the history of the release")
    shutil.unpack_archive(archive, release)
    monkeypatch.setenv("TFWIZARD_TOKEN", service.token())

    # -m finds the release first, as it is in the current folder.
    argv = [sys.executable, "-v", "-m", "tfwizard", "build", tiny_tree.recipe_file(), "--rebuild"]
    argv += ["--out", out, "--server", service.url]
    done = subprocess.run(argv, cwd=release, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert str(release / "builds") in done.stderr and str(CHECKOUT / "builds") not in done.stderr

    [wheel] = out.iterdir()
    assert done.stdout == f"{wheel}\n"
    assert f"{wheel.name}: Verified" in done.stderr
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert service.django("Artifact.objects.get(sha256=sha256).published", sha256=sha256)
