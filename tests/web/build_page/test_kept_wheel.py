"""A wheel that fails for a fault of the worker: the real service, Bazel, browser and commands."""

import hashlib
import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.fixtures.service import TFWIZARD
from tests.fixtures.wheels import break_import_while

BUILD_MS = 480_000


@pytest.mark.full
def test_a_failed_wheel_is_downloaded_verified_again_and_published(
    start_service, tiny_tree, tmp_path, page, screenshots, assert_accessible
):
    def run(*words):
        env = os.environ | {"TFWIZARD_TOKEN": service.token()}
        argv = [*TFWIZARD, *words, "--server", service.url]
        return subprocess.run(argv, env=env, capture_output=True, text=True)

    service = start_service(SANDBOX="off")
    fault, out = break_import_while(tiny_tree, tmp_path / "fault"), tmp_path / "out"
    built = run("build", tiny_tree.recipe_file(), "--out", out)
    assert (built.returncode, built.stdout) == (1, ""), built.stderr
    [kept] = out.glob("failed/*.whl")
    assert service.client().get("/simple/tensorflow/").status_code == 404
    again = run("reverify", "1")
    assert again.returncode == 1 and "is broken on this machine" in again.stderr

    page.goto(service.sign_in_link())
    page.goto(f"{service.url}/builds/1/attempts/1/")
    expect(page.locator(".stages .failed a")).to_have_text("verify")
    page.goto(f"{service.url}/builds/1/")
    expect(page.locator(".finding").first).to_contain_text("is broken on this machine")
    screenshots(page, "kept-build")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    assert download.value.path().read_bytes() == kept.read_bytes()
    page.get_by_role("link", name=kept.name).click()
    expect(page.locator("section.notice")).to_contain_text("is broken on this machine")
    screenshots(page, "kept-wheel")
    assert_accessible(page)

    fault.unlink()
    page.get_by_role("button", name="Verify again").click()
    expect(page.locator("h1 .badge")).to_have_text("Succeeded", timeout=BUILD_MS)
    expect(page.locator(".stages a")).to_have_text(["verify", "publish"])
    screenshots(page, "verified-again-build")
    page.get_by_role("link", name="Install").click()
    expect(page.locator("#install")).to_contain_text("pip install")
    screenshots(page, "verified-again-wheel")
    checksum = hashlib.sha256(kept.read_bytes()).hexdigest()
    assert checksum in service.client().get("/simple/tensorflow/").text
    assert "bazel" not in service.log(1, attempt=3)
