"""`up --reload`, on a copy of the checkout."""

import re
import shutil

import httpx
import pytest

from tests.fixtures.service import eventually
from tests.service.composed import CHECKOUT


@pytest.mark.full
def test_edits_of_pages_and_code_take_effect(start_service, tmp_path, monkeypatch):
    copy = tmp_path / "checkout"
    for folder in ("builds", "tfwizard", "templates", "static"):
        shutil.copytree(CHECKOUT / folder, copy / folder)
    monkeypatch.chdir(copy)
    service = start_service("--reload", env={"PYTHONPATH": str(copy)})
    worker = service.child("worker")

    def get(path):
        try:
            return httpx.get(service.url + path, trust_env=False, timeout=3).text
        except httpx.TransportError:
            return ""

    def edit(name, old, new):
        (copy / name).write_text((copy / name).read_text().replace(old, new, 1))

    def stylesheet():
        return re.findall(r'"(/static/\S+/site.css)"', get("/sign-in/"))

    [before] = stylesheet()
    edit("templates/base.html", "</body>", "edited</body>")
    eventually(lambda: "edited" in get("/sign-in/"), 60)
    edit("static/css/site.css", "{", "{ /* edited */")
    [after] = eventually(lambda: set(stylesheet()) - {before}, 60)
    assert "edited" in get(after)
    assert service.child("worker") == worker

    edit("tfwizard/asgi.py", "import", "a syntax error; import")
    service.command.wait_for("The web server ended")
    edit("tfwizard/urls.py", 'path("", ', 'path("moved/", ')
    edit("tfwizard/asgi.py", "a syntax error; ", "")
    eventually(lambda: "database" in get("/moved/healthz"), 60)
    assert not worker.is_running()
    assert service.stop() == 0
