import os
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from builds import queueing
from builds.core.disk import DAY
from builds.maintenance import retention
from builds.models import Artifact, Attempt, Build
from builds.queueing import team_presets, uploads
from builds.recipes.resolve import resolve


def aged(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


@pytest.fixture
def finished(join, submit):
    """Runs a build with a log and a file of `megabytes` each, `days` ago."""
    worker = join()

    def run(state, days, megabytes=0.001):
        build, content = submit(), bytes(int(megabytes * 2**20))
        worker.claim(build.pk)
        worker.log(0, content)
        product = worker.upload(content)
        if state != "running":
            worker.finish(state, product)
        build.artifacts.update(created_at=timezone.now() - timedelta(days=days))
        aged(build.latest_attempt.log_path, days)
        return build

    return run


def with_logs():
    return {attempt.build for attempt in Attempt.objects.all() if attempt.log_path.exists()}


def with_files():
    return {artifact.build for artifact in Artifact.objects.all() if artifact.path.exists()}


def test_age_spares_what_is_pinned_published_or_running(finished, own_data):
    old, published = finished("failed", 400), finished("succeeded", 400)
    pinned, with_pinned_file = finished("failed", 400), finished("failed", 400)
    recent, running = finished("failed", 1), finished("running", 400)
    Build.objects.filter(pk=pinned.pk).update(pinned=True)
    with_pinned_file.artifacts.update(pinned=True)
    old_file = old.artifacts.get().path
    retention.apply()
    assert with_logs() == {pinned, with_pinned_file, recent, running}
    assert with_files() == {published, pinned, with_pinned_file, recent}
    assert old.attempts.get().log_removed and not old_file.exists()
    assert list(own_data.glob("incoming/*/*"))


def test_size_takes_the_oldest_first(finished, monkeypatch):
    monkeypatch.setenv("TFWIZARD_KEEP_LOGS_MB", "2")
    monkeypatch.setenv("TFWIZARD_KEEP_UNPUBLISHED_MB", "1")
    middle, _, newest = (finished("failed", days, megabytes=1) for days in (2, 3, 1))
    retention.apply()
    assert (with_logs(), with_files()) == ({middle, newest}, {newest})
    use = retention.disk_use().by_kind
    assert (use["logs"], use["wheels"]) == (2 * 2**20, 2**20)


def test_no_limit_takes_a_file_on_its_first_day(finished, monkeypatch):
    monkeypatch.setenv("TFWIZARD_KEEP_UNPUBLISHED_MB", "1")
    _, today = (finished("failed", days, megabytes=2) for days in (2, 0))
    retention.apply()
    assert with_files() == {today}


def test_pinned_logs_do_not_count_and_todays_are_spared(finished, monkeypatch):
    monkeypatch.setenv("TFWIZARD_KEEP_LOGS_MB", "1")
    pinned, older = finished("failed", 9, megabytes=2), finished("failed", 2, megabytes=0.5)
    Build.objects.filter(pk=pinned.pk).update(pinned=True)
    retention.apply()
    assert with_logs() == {pinned, older}
    today = finished("failed", 0, megabytes=2)
    retention.apply()
    assert with_logs() == {pinned, today}


def test_an_upload_expires_once_nothing_needs_it(submit, builder, own_data):
    def old_upload(content):
        upload = uploads.store("eigen.zip", [content])
        return {"overrides": [{"name": "eigen_archive", "sha256": upload.sha256}]}

    queued, cancelled, preset, _ = map(old_upload, (b"queued", b"cancelled", b"preset", b"unused"))
    submit(queued)
    queueing.cancel(submit(cancelled))
    team_presets.save(builder, "Ours", resolve({"tensorflow": "2.15"} | preset))
    for file in uploads.folder().iterdir():
        aged(file, 100)
    old_upload(b"recent")
    retention.apply()
    left = {file.read_bytes() for file in uploads.folder().iterdir()}
    assert left == {b"queued", b"preset", b"recent"}


def test_zero_means_no_limit(finished, monkeypatch):
    monkeypatch.setenv("TFWIZARD_KEEP_LOGS_DAYS", "0")
    build = finished("failed", 4000)
    retention.apply()
    assert with_logs() == {build}
