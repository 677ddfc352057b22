"""The worker's code on Windows and macOS, as far as it can be judged without them."""

import re
import subprocess
import sys

import pytest

from builds.worker.remote.service import pool_for
from tests.service.composed import CHECKOUT

# Libraries choose their own code by platform, so they are imported while it is still the real one.
IMPORT_WITHOUT_POSIX = """
import importlib, os, pkgutil, signal, sys
import builds.worker
names = [each.name for each in pkgutil.walk_packages(builds.worker.__path__, "builds.worker.")]
names += ["tfwizard.cli", "tfwizard.commands.worker", "tfwizard.commands.build"]
for name in names:
    importlib.import_module(name)
for name in list(sys.modules):
    if name.partition(".")[0] in ("builds", "tfwizard"):
        del sys.modules[name]

sys.platform = "win32"
sys.modules.update(dict.fromkeys("fcntl grp pwd pty resource termios tty django".split()))
for name in "fork killpg setsid getuid geteuid getpgid sched_getaffinity uname statvfs".split():
    delattr(os, name)
del signal.SIGKILL, signal.SIGHUP
for name in names:
    importlib.import_module(name)
print(len(names))
"""


def test_the_worker_imports_without_posix_or_django():
    assert int(subprocess.check_output([sys.executable, "-c", IMPORT_WITHOUT_POSIX])) > 30


def test_celery_forks_only_on_linux():
    assert [pool_for(name) for name in ("linux", "darwin", "win32")] == ["prefork", "solo", "solo"]


@pytest.mark.full
@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_the_worker_calls_nothing_that_the_platform_lacks(platform, tmp_path):
    argv = [sys.executable, "-m", "mypy", "--config-file=", f"--platform={platform}"]
    argv += [f"--cache-dir={tmp_path}", "--no-site-packages", "--ignore-missing-imports"]
    argv += ["builds/worker", "tfwizard/commands/worker.py"]
    report = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True).stdout
    assert "source files" in report, report
    for file, number in re.findall(r"(?m)^(.+?):(\d+): error: Module .*has no attribute", report):
        # mypy reads a test of the platform in a statement, but not inside an expression.
        line = (CHECKOUT / file).read_text().splitlines()[int(number) - 1]
        assert "if sys.platform" in line, f"{file}:{number}"
