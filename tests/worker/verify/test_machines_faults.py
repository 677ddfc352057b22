"""Trouble that is not the wheel's never fails it."""

import secrets
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from builds import queueing
from builds.core.errors import BuildFailure, Cancelled
from builds.models import Build
from builds.products.verification import BuildRecord
from builds.queueing import reverification
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.tools import pypi
from builds.worker.verify import packages, wheels
from tests.fixtures.wheels import write_wheel


@pytest.fixture
def index(company, monkeypatch):
    server = company.web()
    for name in ("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {
        "CONFIG_FILE": "/dev/null",
        "INDEX_URL": server.url,
        "RETRIES": "0",
    }.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    monkeypatch.setattr(packages, "RETRY_SECONDS", (0,))
    return server


@pytest.mark.parametrize("status", [404, 429, 502, 503])
def test_a_package_is_blamed_only_if_the_index_answered(index, status):
    index.errors["/helper/"] = status
    with pytest.raises(BuildFailure) as failed:
        pypi.run_pip(Path(sys.executable), ["download", "helper"], RunContext())
    assert (failed.value.code == "python-packages-unavailable") == (status == 404)
    assert getattr(failed.value, "transient", False) == (status != 404)


def test_a_wheel_waits_for_a_failing_index(finish, index, tmp_path):
    index.errors[f"/{(name := 'helper' + secrets.token_hex(4))}/"] = 502
    _, verification = finish(write_wheel(tmp_path, requires=[name]))
    assert (verification.status, verification.postponed) == ("not-run-here", True)


@pytest.mark.parametrize(
    "code", ["os.kill(os.getpid(), 9)", "raise OSError(28, os.strerror(28))", "raise MemoryError"]
)
def test_a_smoke_test_without_memory_or_disk_was_not_run(finish, tmp_path, code):
    _, verification = finish(write_wheel(tmp_path, code=code))
    assert (verification.status, verification.postponed) == ("not-run-here", True)


def test_a_postponed_verification_is_repeated_later(stored_wheel):
    wheel = stored_wheel("not-run-here")
    wheel.verification_data["postponed"] = True
    wheel.save()
    builds = Build.objects.filter(pk=wheel.build_id)
    builds.update(finished_at=timezone.now(), attempt_count=1)
    reverification.repeat_postponed()
    assert builds.get().state == "succeeded"
    builds.update(finished_at=timezone.now() - timedelta(minutes=11))
    reverification.repeat_postponed()
    assert builds.get().state == "queued"
    queueing.cancel(builds.get())
    assert builds.get().state == "succeeded"  # its wheel is still on offer


def test_labelling_can_be_cancelled(tmp_path):
    context = RunContext()
    context.cancelled.set()
    record = BuildRecord(source="")
    recipe = resolve({"tensorflow": "2.21", "python": "3.11"})
    with pytest.raises(Cancelled):
        wheels.finish(write_wheel(tmp_path), recipe, record, 1, tmp_path / "scratch", context)
    assert not list(tmp_path.glob("scratch/**/*.whl"))


def test_the_label_tells_a_workers_own_compiler_from_an_installed_one(finish, tmp_path):
    wheels = [
        finish(write_wheel(tmp_path), compiler="gcc-12.2", own_compiler=is_own)[0]
        for is_own in (True, False)
    ]
    assert len({wheel.name.split("-")[1] for wheel in wheels}) == 2
