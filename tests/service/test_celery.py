"""`celery -A tfwizard worker`, with real Celery and a real broker."""

import signal
import subprocess
import sys

import pytest

from tests.fixtures.service import Command, as_variables, eventually
from tests.service.held import Held

CELERY = [sys.executable, "-m", "celery", "-A", "tfwizard", "worker"]


@pytest.mark.full
def test_it_joins_builds_and_hands_its_build_back(start_service, source_roots, tiny_tree, tmp_path):
    service = start_service("--no-worker")
    (token := tmp_path / "token").write_text(service.token("worker"))
    settings = {"SERVER_URL": service.url, "BROKER_URL": service.broker_url, "TOKEN_FILE": token}
    settings |= {"DATA": tmp_path / "forge", "SOURCE_ROOTS": source_roots, "WORKER_NAME": "forge"}
    worker = Command(CELERY, as_variables(settings), tmp_path / "forge.out", cwd=tmp_path)
    service.workers.append(worker)
    worker.wait_for("forge has joined")
    service.wait(service.submit(tiny_tree.data(), until="source"))
    assert service.django("Worker.objects.online().get().name") == "forge"
    assert not (tmp_path / "forge/secret-key").exists()  # Django's settings would have made one

    build = Held(service, tiny_tree)
    build.prints()
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(60) == 0
    assert [each["code"] for each in service.attempts(build.pk)] == ["worker-stopped"]
    assert service.build(build.pk)["state"] == "queued"
    assert service.django("Worker.objects.online().count()") == 0
    eventually(lambda: not build.running(), 10)
    assert "Traceback" not in worker.output


@pytest.mark.parametrize(
    ("settings", "named"),
    [({}, "TFWIZARD_BROKER_URL"), ({"BROKER_URL": "redis+socket:///none"}, "TFWIZARD_SERVER_URL")],
)
def test_a_missing_setting_is_named(monkeypatch, settings, named):
    for name, value in as_variables({"TOKEN": "token", **settings}).items():
        monkeypatch.setenv(name, value)
    done = subprocess.run(CELERY, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and named in done.stderr and "Traceback" not in done.stderr
