"""The built wheel, used away from the checkout."""

import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import httpx
import pytest
import uv

from tests.fixtures.offline import run_tfwizard

CHECKOUT = Path(__file__).parent.parent


@pytest.mark.full
def test_the_wheel_has_every_file_and_serves_its_own_pages(tmp_path, monkeypatch, start_service):
    argv = [
        uv.find_uv_bin(),
        "build",
        "--quiet",
        "--native-tls",
        "--wheel",
        "-o",
        tmp_path / "dist",
    ]
    subprocess.run(argv, cwd=CHECKOUT, check=True)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    folders = ("builds", "tfwizard", "templates", "static")
    tracked = subprocess.check_output(
        ["git", "ls-files", *folders], cwd=CHECKOUT, text=True
    ).split()
    shipped = set(zipfile.ZipFile(wheel).namelist())
    assert [name for name in tracked if not {name, f"tfwizard/{name}"} & shipped] == []

    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    (tmp_path / "site/tfwizard/static/only-in-the-wheel.txt").write_text("here")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.chdir(tmp_path)
    assert run_tfwizard("plan", "lite-debian", "--format", "sh").returncode == 0
    service = start_service("--no-worker")
    with httpx.Client(base_url=service.url, follow_redirects=True, trust_env=False) as browser:
        assert browser.get("/static/only-in-the-wheel.txt").text == "here"
        [stylesheet] = re.findall(r'"(/static/\S+/site.css)"', browser.get("/").text)
        assert "immutable" in browser.get(stylesheet).headers["Cache-Control"]
