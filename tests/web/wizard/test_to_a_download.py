"""From the sign-in link to a wheel, with a real browser, Redis, a Celery worker and Bazel."""

import hashlib

from playwright.sync_api import expect

from tests.fixtures.service import eventually
from tests.fixtures.trees import compiled_in


def test_the_wizards_answers_are_in_the_downloaded_wheel(
    service, tiny_tree, page, tmp_path, screenshots
):
    def go_on_to(title):
        page.get_by_role("button", name="Next").click()
        expect(page.locator("[aria-current=step]")).to_contain_text(title)
        page.wait_for_load_state()

    eventually(lambda: service.django("Worker.objects.online().exists()"))
    page.goto(service.sign_in_link())
    page.get_by_role("banner").get_by_role("link", name="New build").click()
    page.get_by_role("link", name="Answer the questions").click()
    page.wait_for_url("**/release/")
    page.get_by_label("Release", exact=True).select_option("2.14.1")
    page.get_by_label("Origin").select_option("folder")
    page.get_by_label("Folder").fill(str(tiny_tree.folder))
    go_on_to("CPU")
    page.get_by_label("CPU", exact=True).select_option("x86-64-v2")
    go_on_to("GPU")
    go_on_to("Tools")
    page.get_by_label("Compiler", exact=True).select_option("system")
    page.get_by_label("Bazel", exact=True).select_option("6.5.0")
    diff = tiny_tree.greeting_patch('out << "greeting=from-the-wizard";')["diff"]
    patch = {"name": "greeting.diff", "mimeType": "text/plain", "buffer": diff.encode()}
    page.get_by_label("Add a patch").set_input_files(patch)
    expect(page.locator("#recipe")).to_contain_text("greeting.diff")
    go_on_to("Review")
    expect(page.locator("#commands")).to_contain_text("-march=x86-64-v2")
    screenshots(page, "wizard-review")

    page.get_by_role("button", name="Queue the build").click()
    page.wait_for_url("**/builds/*/")
    service.wait(int(page.url.split("/")[-2]))
    page.get_by_role("link", name="Install", exact=True).click()
    with page.expect_download() as started:
        page.get_by_role("link", name="Download", exact=True).click()
    wheel = tmp_path / started.value.suggested_filename
    started.value.save_as(wheel)

    expect(page.get_by_role("main")).to_contain_text(hashlib.sha256(wheel.read_bytes()).hexdigest())
    assert compiled_in(wheel, tmp_path / "unpacked")["greeting"] == "from-the-wizard"
    assert "+sse42.custom." in wheel.name
