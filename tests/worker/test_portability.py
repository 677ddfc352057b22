"""The worker's code on Windows and macOS, as far as it can be judged without them."""

import re
import subprocess
import sys

import pytest

from tests.fixtures.service import PROGRAMS
from tests.service.composed import CHECKOUT


def test_the_worker_imports_without_posix_or_django_and_does_not_fork_there(monkeypatch):
    monkeypatch.setenv("TFWIZARD_BROKER_URL", "redis+socket:///never-opened")
    argv = [sys.executable, PROGRAMS / "import_without_posix.py"]
    pool, modules = subprocess.check_output(argv, text=True).split()
    assert pool == "solo" and int(modules) > 30


@pytest.mark.full
@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_worker_calls_nothing_that_the_platform_lacks(platform, tmp_path):
    argv = [sys.executable, "-m", "mypy", "--config-file=", f"--platform={platform}"]
    argv += [f"--cache-dir={tmp_path}", "--no-site-packages", "--ignore-missing-imports"]
    argv += [
        "builds/worker",
        "builds/tasks.py",
        "tfwizard/celery.py",
        "tfwizard/commands/worker.py",
    ]
    report = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True).stdout
    assert "source files" in report, report
    for file, number in re.findall(r"(?m)^(.+?):(\d+): error: Module .*has no attribute", report):
        # mypy reads a test of the platform in a statement, but not inside an expression.
        line = (CHECKOUT / file).read_text().splitlines()[int(number) - 1]
        assert "if sys.platform" in line, f"{file}:{number}"
