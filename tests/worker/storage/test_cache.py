"""Damage in the cache is found, and the entry is made again."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builds.plans.steps import Fetch, Install
from builds.worker.run_context import RunContext
from builds.worker.storage import cache, workspace
from builds.worker.tools import pypi, toolchains
from tests.fixtures.wheels import write_wheel


def truncate(file):
    os.truncate(file, file.stat().st_size // 2)


def alter_in_secret(file):
    status = file.stat()
    time.sleep(0.02)
    file.write_bytes(file.read_bytes()[::-1])
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def add_beside(file):
    file.with_name("extra.h").write_text("#define true false")


HARMS = pytest.mark.parametrize("harm", [truncate, alter_in_secret, os.unlink, add_beside])


@HARMS
@pytest.mark.parametrize("victim", ["trees/*/*/configure", "downloads/*/*"])
def test_a_source_is_as_its_checksum_says(empty_cache, tiny_tree, tmp_path, victim, harm):
    archive = tiny_tree.pack(tmp_path / "tiny.tar.gz")
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    step = Fetch(title="", stage="source", url=str(archive), into="$SRC", sha256=sha256)
    with workspace.workspace(RunContext()) as space:
        space.files({}).fetch(step)
        harm(next(empty_cache.glob(victim)))
        if victim.startswith("downloads"):
            shutil.rmtree(empty_cache / "trees")
        space.files({}).fetch(step)
        trees = (space.source, tiny_tree.folder)
        assert len({cache.sha256_of_tree(tree, RunContext()) for tree in trees}) == 1


@pytest.mark.parametrize("is_sealed", [True, False], ids=["ours", "of an earlier version"])
def test_a_truncated_package_is_downloaded_again(empty_cache, tmp_path, monkeypatch, is_sealed):
    wheel = write_wheel(tmp_path / "index", "helper", "1.0", "py3-none-any")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))

    def fetched():
        return (
            pypi.wheelhouse(lambda: Path(sys.executable), "3.11", ["helper"], RunContext())
            / wheel.name
        )

    truncate(fetched())
    for seal in () if is_sealed else empty_cache.glob("wheelhouses/.*.seal"):
        seal.unlink()
    assert fetched().read_bytes() == wheel.read_bytes()


@pytest.mark.full
def test_a_truncated_program_is_installed_again(empty_cache):
    step = Install(title="", stage="toolchain", name="programs", conda=("patchelf",))
    truncate(toolchains.install(step, RunContext()).folder / "bin/patchelf")
    log = bytearray()
    program = toolchains.install(step, RunContext(log.extend)).folder / "bin/patchelf"
    assert subprocess.check_output([program, "--version"]).startswith(b"patchelf")
    assert b"bin/patchelf" in log


def test_a_sound_entry_is_not_read_again(empty_cache, monkeypatch):
    def entry():
        return cache.entry("tools", "one", lambda to: (to / "tool").write_text("!"), RunContext())

    (entry() / "__pycache__").mkdir()
    (entry() / "__pycache__/tool.pyc").touch()
    monkeypatch.setattr(hashlib, "file_digest", lambda *_: pytest.fail("It was read."))
    assert (entry() / "__pycache__/tool.pyc").exists()


def test_moving_the_data_folder_keeps_a_users_compile_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("TFWIZARD_CACHE")
    monkeypatch.setenv("TFWIZARD_SANDBOX", "off")

    def own_cache(data):
        monkeypatch.setenv("TFWIZARD_DATA", str(data))
        with workspace.compile_cache("7", workspace.Workspace(tmp_path, RunContext())) as mount:
            return mount.host

    (own_cache(tmp_path / "old") / "compiled").touch()
    assert (own_cache((tmp_path / "old").rename(tmp_path / "new")) / "compiled").exists()


def test_a_small_disk_for_the_cache_is_judged_too(small_disk):
    argv = [*small_disk.enter, sys.executable, "-m", "tfwizard", "check", "lite-debian"]
    env = os.environ | {"TFWIZARD_CACHE": str(small_disk.folder), "TFWIZARD_SANDBOX": "off"}
    done = subprocess.run([*argv, "--worker", "local"], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "TFWIZARD_CACHE" in done.stdout
