"""What a worker removes from its cache and its workspaces."""

import os
import shutil
import time
from types import SimpleNamespace

import pytest

from builds.core.disk import DAY
from builds.worker.remote import maintenance, pruning

pytestmark = pytest.mark.unit


def aged(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


@pytest.fixture
def cached(tmp_path, monkeypatch):
    monkeypatch.setenv("TFWIZARD_DATA", str(tmp_path / "data"))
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
    maintenance.tidy()
    assert [file for file in old + kept if file.exists()] == kept
    assert not old[0].parent.exists()


def test_a_worker_keeps_to_its_size_but_spares_todays_entries(cached, monkeypatch):
    monkeypatch.setenv("TFWIZARD_KEEP_CACHE_MB", "2")
    files = [cached(f"downloads/{days}/file", days, megabytes=1) for days in (9, 5, 0)]
    assert maintenance.tidy()["caches"] == 2 * 2**20
    assert [file.exists() for file in files] == [False, True, True]
    today = cached("trees/large/file", 0, megabytes=3)
    assert maintenance.tidy()["caches"] == 4 * 2**20 and today.exists()


def test_a_worker_spares_what_a_bundle_brought(cached):
    files = [cached(name, 400) for name in ("downloads/a/file", "compile/shared/repository/b/file")]
    cached("bundles/one/entries", 400).write_text("downloads/a\n")
    maintenance.tidy()
    assert all(file.exists() for file in files)


def test_a_worker_removes_the_workspace_that_a_crash_left(cached, tmp_path):
    left = tmp_path / "data/workspaces/build-left/src"
    left.mkdir(parents=True)
    (left / "large").write_bytes(bytes(1000))
    assert maintenance.tidy()["workspaces"] == 0


def test_old_cache_counts_as_room_and_gives_way_to_a_build(cached, monkeypatch):
    files = [cached(f"downloads/{days}/file", days, megabytes=1) for days in (9, 5, 3, 0)]

    def usage(path):
        return SimpleNamespace(free=2**20 * (10 - sum(file.exists() for file in files)))

    monkeypatch.setattr(shutil, "disk_usage", usage)
    assert pruning.reclaimable(pruning.survey()[0]) == 3 * 2**20
    pruning.make_room(8 * 2**20)
    assert [file.exists() for file in files] == [False, False, True, True]
