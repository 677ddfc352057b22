"""`tfwizard up` and `tfwizard worker`, as a user meets them."""

import re
import socket
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.fixtures.service import PROGRAMS, eventually, is_alive, run_tfwizard
from tests.service.held import Held


def test_the_printed_link_signs_in_and_ctrl_c_stops_everything(start_service):
    service = start_service()
    with httpx.Client(base_url=service.url, trust_env=False, timeout=120) as browser:
        assert browser.get("/healthz").json() == {"database": True, "broker": True, "worker": True}
        assert browser.get("/").is_redirect
        landed = browser.get(service.printed_link, follow_redirects=True)
        assert landed.url.path == "/account/password/"
    secrets = [service.data / name for name in ("secret-key", "worker-key", "worker-token")]
    assert [file.stat().st_mode & 0o777 for file in secrets] == [0o600] * 3
    started = service.command.descendants()
    assert len(started) == 5  # broker, web, housekeeping, the worker and its pool
    assert service.stop() == 0
    assert not [process for process in started if is_alive(process)]
    assert "Traceback" not in service.command.output


def test_static_files_are_cached_for_good_under_their_hash(service):
    with httpx.Client(base_url=service.url, trust_env=False, timeout=120) as browser:
        linked = re.findall(r'"(/static/[^"]+)"', browser.get("/sign-in/").text)
        assert any("htmx" in address for address in linked)
        imported = httpx.URL(next(each for each in linked if "site.js" in each)).join(
            "log/lines.js"
        )
        for address in (*linked, imported):
            assert "immutable" in browser.get(address).raise_for_status().headers["Cache-Control"]
        for folder in ("/static", "/static/0123456789ab"):
            assert browser.get(f"{folder}/css/site.css").headers["Cache-Control"] == "no-cache"
            assert browser.get(f"{folder}/%2e%2e/manage.py").status_code == 404


def test_a_taken_port_gets_a_clear_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, said = run_tfwizard("up", "--port", port, DATA=tmp_path)
    assert status == 2 and f"Port {port} on 127.0.0.1 is already in use" in said


def test_a_data_folder_has_one_server(service):
    status, said = run_tfwizard("up", "--port", 0, DATA=service.data)
    assert status == 2 and "already running" in said


@pytest.mark.parametrize(
    "bad",
    [
        {"DATABASE_URL": "mysql://db/tfwizard"},
        {"URL": "builds.example.org"},
        {"TIME_ZONE": "Mars/Olympus"},
        {"KEEP_LOGS_DAYS": "a year"},
        {"LOG_LIMIT_MB": "-1"},
        {"SOURCE_ROOTS": "trees"},
    ],
    ids=lambda bad: next(iter(bad)),
)
def test_a_bad_setting_is_named_before_anything_starts(tmp_path, bad):
    status, said = run_tfwizard("up", "--port", 0, DATA=tmp_path, **bad)
    assert status == 2 and f"TFWIZARD_{next(iter(bad))}" in said


def test_a_worker_with_a_wrong_token_is_turned_away(service, tmp_path):
    settings = {"DATA": tmp_path, "BROKER_URL": service.broker_url, "TOKEN": service.token("api")}
    status, said = run_tfwizard("worker", "--server", service.url, **settings)
    assert status == 2 and "does not accept this token" in said


def test_cancel_leaves_no_process_and_the_metrics_tell(service, tiny_tree):
    def figures(client):
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}

    build = Held(service, tiny_tree)
    build.prints()
    with service.client("read") as client:
        before = figures(client)
        service.django("queueing.cancel(Build.objects.get(pk=pk))", pk=build.pk)
        build.ends("cancelled")
        after = figures(client)
        assert client.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert before["tfwizard_builds", "running"] >= 1
    assert after["tfwizard_builds", "cancelled"] == before["tfwizard_builds", "cancelled"] + 1
    assert after["tfwizard_workers_online", "linux-x86_64"] >= 1


def test_a_builds_script_finds_no_secret_of_the_server_or_the_worker(service, tiny_tree):
    secrets = {name: service.data / name for name in ("secret-key", "worker-token", "worker-key")}
    (tiny_tree.folder / "link").symlink_to("README")
    tiny_tree.hook(
        "configure",
        f"cat link {' '.join(map(str, secrets.values()))} || true\n"
        f"ls -d {service.data}/tfwizard.sqlite3 {service.broker_url.partition('://')[2]} || true\n"
        "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n'",
    )
    pk = service.submit(tiny_tree.data(), until="configure")
    service.wait(pk)
    log = service.log(pk)
    assert (tiny_tree.folder / "README").read_text() in log and "PYTHON_BIN_PATH=" in log
    assert log.count("No such file or directory") >= 5
    assert not [name for name, file in secrets.items() if file.read_text().strip() in log]
    assert not re.search(r"TFWIZARD_\w+=", log)  # a warning about the disk names a setting


@pytest.mark.full
def test_two_workers_of_different_platforms_get_only_their_own(start_service, tiny_tree):
    service = start_service()
    recipes = {
        "linux-x86_64": tiny_tree.data(),
        "windows-x86_64": tiny_tree.data(platform="windows-x86_64", compiler="msvc-14.29"),
    }
    windows = service.start_worker(
        "windows", program=[sys.executable, PROGRAMS / "windows_worker.py"]
    )
    builds = {
        service.submit(recipes[platform], until="source", overruled=True): platform
        for platform in sorted([*recipes] * 2)
    }
    for pk in builds:
        service.wait(pk)
    ran = service.django("list(Attempt.objects.values_list('build', 'worker__platform'))")
    assert sorted(map(tuple, ran)) == sorted(builds.items())
    assert windows.stop() == 0
    eventually(lambda: service.django("Worker.objects.online().count()") == 1)
    pk = service.submit(recipes["windows-x86_64"], overruled=True)
    waiting = service.django("queueing.waiting(Build.objects.get(pk=pk)).reason", pk=pk)
    assert "Waiting for a windows-x86_64 worker" in waiting
