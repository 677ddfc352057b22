"""Every kind of page in Chromium: no serious finding from axe, no script or policy error."""

import hashlib

import pytest
from playwright.sync_api import expect

from tests.fixtures.world import KILLED
from tests.web.site.routes import ALLOWED


@pytest.fixture
def visit(asgi_server, page, client_for, settings):
    """Opens a path under the real ASGI application, as a user or as nobody."""

    def go(user, path):
        page.goto("about:blank")  # a page that polls would otherwise leave for the sign-in page
        page.context.clear_cookies()
        if user:
            cookie = client_for(user).cookies[settings.SESSION_COOKIE_NAME]
            page.context.add_cookies(
                [{"name": cookie.key, "value": cookie.value, "url": asgi_server.url}]
            )
        return page.goto(asgi_server.url + path)

    yield go
    page.close()


def test_a_viewer_goes_from_the_dashboard_to_the_download_that_suits_a_machine(
    visit, page, world, viewer, assert_accessible
):
    visit(viewer, "/")
    assert_accessible(page)
    page.get_by_role("link", name="Wheels").click()
    rows = page.locator("#results tbody tr")
    expect(rows).to_have_count(3)
    page.get_by_label("Runs on GPU").select_option("none")
    expect(rows).to_have_count(2)

    page.get_by_text("Which of these run on my machine?").click()
    page.get_by_label("Paste what").fill(
        "Architecture: x86_64\nFlags: fpu cx8 cmov mmx fxsr sse sse2"
    )
    page.get_by_role("button", name="Show what runs on it").click()
    expect(rows).to_have_count(1)
    assert_accessible(page)

    wheel = world.wheels[1]
    rows.get_by_role("link").click()
    expect(page.locator("pre", has_text="pip install").first).to_contain_text(wheel.version)
    assert_accessible(page)
    with page.expect_download() as started:
        page.get_by_role("link", name="Download", exact=True).click()
    assert started.value.suggested_filename == wheel.filename
    assert hashlib.sha256(started.value.path().read_bytes()).hexdigest() == wheel.sha256


def routed_pages(world, client):
    """Whatever route answers GET with a whole page, so that a new one is checked unasked."""
    for name, allowed in ALLOWED.items():
        if "owner" in allowed or "admin" in allowed:
            response = client.get(path := world.path(name))
            if response.status_code == 200 and b'class="masthead"' in response.getvalue():
                yield name.replace(":", "-"), path


@pytest.mark.full
def test_every_page(
    visit, page, world, client_for, assert_accessible, screenshots, console_errors, subtests
):
    admin = world.owner
    admin.role = "admin"
    admin.save()
    pages = dict(routed_pages(world, client_for(admin)))
    assert len(pages) > 20
    pages |= {f"build-{state}": each.get_absolute_url() for state, each in world.builds.items()}
    for step in ("cpu", "gpu", "tools"):
        pages[f"wizard-{step}"] = pages["wizard-step"].replace("release", step)
    pages["wheels-cuda"] = world.wheels[2].get_absolute_url()

    def check(name):
        with subtests.test(name):
            screenshots(page, name)
            assert_accessible(page)

    for name, path in pages.items():
        visit(None if name in ("accounts-link", "accounts-join") else admin, path)
        check(name)
    visit(admin, "/diagnose/")
    page.get_by_label("Paste the output").fill(KILLED)
    with page.expect_navigation():
        page.locator("main .button.primary").first.click()
    check("diagnose-result")
    visit(None, "/sign-in/")
    check("sign-in")

    assert console_errors == []
    for path, status in (("/nowhere/", 404), ("/join/spent/", 410)):
        assert visit(None, path).status == status
        check(f"error-{status}")
    console_errors.clear()
