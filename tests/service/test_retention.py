import os
import shutil
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from builds import queueing
from builds.core.disk import DAY
from builds.maintenance import retention
from builds.models import Artifact, Attempt, Build
from builds.queueing import team_presets, uploads
from builds.recipes.resolve import resolve
from builds.worker.remote import chores, pruning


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


@pytest.fixture
def cached(tmp_path, own_data, monkeypatch):
    monkeypatch.setenv("TFWIZARD_CACHE", str(tmp_path / "cache"))

    def put(name, days, megabytes=0):
        file = tmp_path / "cache" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(megabytes * 2**20))
        aged(file.parent, days)
        return aged(file, days)

    return put


def test_a_worker_removes_old_entries_but_not_its_records(cached):
    old = [cached(name, 400) for name in ("tools/gcc/bin", "compile/shared/disk/cas/ab/abc")]
    kept = [cached(name, 400) for name in ("pins/a/sha256", "locks/b/conda.json", "programs/c/d")]
    kept.append(cached("tools/clang/bin", 30))
    chores.tidy()
    assert [file for file in old + kept if file.exists()] == kept
    assert not old[0].parent.exists()


def test_a_worker_keeps_to_its_size_but_spares_todays_entries(cached, monkeypatch):
    monkeypatch.setenv("TFWIZARD_KEEP_CACHE_MB", "2")
    files = [cached(f"downloads/{days}/file", days, megabytes=1) for days in (9, 5, 0)]
    assert chores.tidy()["caches"] == 2 * 2**20
    assert [file.exists() for file in files] == [False, True, True]
    today = cached("trees/large/file", 0, megabytes=3)
    assert chores.tidy()["caches"] == 4 * 2**20 and today.exists()


def test_a_worker_spares_what_a_bundle_brought(cached):
    files = [cached(name, 400) for name in ("downloads/a/file", "compile/shared/repository/b/file")]
    cached("bundles/one/entries", 400).write_text("downloads/a\n")
    chores.tidy()
    assert all(file.exists() for file in files)


def test_a_worker_removes_the_workspace_that_a_crash_left(cached, own_data):
    left = own_data / "workspaces/build-left/src"
    left.mkdir(parents=True)
    (left / "large").write_bytes(bytes(1000))
    assert chores.tidy()["workspaces"] == 0


def test_old_cache_counts_as_room_and_gives_way_to_a_build(cached, monkeypatch):
    files = [cached(f"downloads/{days}/file", days, megabytes=1) for days in (9, 5, 3, 0)]

    def usage(path):
        return SimpleNamespace(free=2**20 * (10 - sum(file.exists() for file in files)))

    monkeypatch.setattr(shutil, "disk_usage", usage)
    assert pruning.reclaimable(pruning.survey()[0]) == 3 * 2**20
    pruning.make_room(8 * 2**20)
    assert [file.exists() for file in files] == [False, False, True, True]
