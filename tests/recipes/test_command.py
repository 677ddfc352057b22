import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.fixtures.service import eventually
from tfwizard.cli import main


@pytest.fixture
def run(tmp_path):
    def invoke(text, *options):
        (tmp_path / "recipe.toml").write_text(text)
        arguments = ["check", str(tmp_path / "recipe.toml"), *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return invoke


def test_it_needs_neither_a_service_nor_django():
    command = [sys.executable, "-X", "importtime", "-m", "tfwizard", "check", "rtx-50", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["verdict"] == "fine"
    assert "django" not in done.stderr


@pytest.mark.parametrize(
    ("python", "status", "verdict"), [("3.8", 0, "fine"), ("3.9", 0, "warn"), ("3.12", 1, "refuse")]
)
def test_only_a_refusal_exits_1(run, python, status, verdict):
    done = run(f"tensorflow = 2.4\npython = {python}", "--json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["verdict"]) == (status, verdict)
    assert all(one.keys() >= {"code", "level", "field", "message"} for one in answer["findings"])


def test_a_fix_is_shown_as_a_line_of_the_file(run):
    output = run("tensorflow = 2.15\npython = 3.12").stdout
    assert "refuse python [python-unsupported]" in output
    assert 'Fix: Use Python 3.11\n       python = "3.11"\n' in output


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("tensorflow = 2.15\npyton = 3.9", (), "Did you mean python?"),
        ("tensorflow = 2.15", ("--worker", "gpu-box"), "--server"),
        ("tensorflow = 2.15", ("--server", "http://127.0.0.1:1"), "--worker"),
    ],
)
def test_bad_input_exits_2_and_prints_no_json(run, text, options, cause):
    done = run(text, "--json", *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_this_machine_is_judged_only_when_named(run):
    assert run("tensorflow = 2.16", "--jobs", "1024").exit_code == 0
    assert "[download-not-allowed]" in run("tensorflow = 2.16", "--worker", "local").stdout


def test_the_target_is_read_from_its_output(run, tmp_path):
    (tmp_path / "gpu.txt").write_text("name, compute_cap\nNVIDIA A100-SXM4-40GB, 8.0\n")
    done = run("tensorflow = 1.15\ncuda = true", "--target", str(tmp_path / "gpu.txt"))
    assert done.exit_code == 1 and "[target-gpu]" in done.stdout


def test_a_servers_worker_is_judged_by_its_name(run, service, monkeypatch):
    with service.client("api") as api:
        name = eventually(lambda: api.get("/api/v1/workers").json())[0]["name"]
    monkeypatch.setenv("TFWIZARD_TOKEN", service.token("api"))
    done = run("tensorflow = 2.16", "--server", service.url, "--worker", name)
    assert done.exit_code == 1 and "[download-not-allowed]" in done.stdout
    missed = run("tensorflow = 2.16", "--server", service.url, "--worker", "nobody")
    assert missed.exit_code == 2 and name in missed.stderr
