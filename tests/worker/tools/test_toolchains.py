import hashlib
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from builds import catalog
from builds.core.errors import BuildFailure
from builds.plans.planner import plan
from builds.plans.steps import Install
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.running import sandbox
from builds.worker.storage import cache
from builds.worker.tools import toolchains


def test_two_builds_that_want_one_entry_make_it_once(empty_cache):
    makers = []

    def make(folder):
        makers.append(threading.get_ident())
        time.sleep(0.2)
        (folder / "whole").touch()

    def want(_):
        return (cache.entry("tools", "one", make, RunContext()) / "whole").exists()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(want, range(2))) == [True, True]
    assert len(makers) == 1


def test_an_entry_that_fails_halfway_leaves_nothing(empty_cache):
    def make(folder):
        (folder / "half").touch()
        raise OSError("interrupted")

    with pytest.raises(OSError, match="interrupted"):
        cache.entry("tools", "one", make, RunContext())
    assert not [path for path in (empty_cache / "tools").iterdir() if path.is_dir()]


@pytest.mark.parametrize("is_genuine", [True, False])
def test_bazel_from_its_makers_is_checked_against_their_checksum(
    served_folder, monkeypatch, request, is_genuine
):
    sandbox.problem()  # installs bubblewrap into the lasting cache
    request.getfixturevalue("empty_cache")
    folder, address = served_folder
    monkeypatch.setenv("TFWIZARD_MIRRORS", f"{catalog.BAZEL_RELEASES}/={address}/")
    program = b"#!/bin/sh\necho from the mirror\n"
    file = folder / "6.1.0/bazel-6.1.0-linux-x86_64"
    file.parent.mkdir()
    file.write_bytes(program if is_genuine else b"something else")
    published = f"{hashlib.sha256(program).hexdigest()}  {file.name}\n"
    file.with_name(f"{file.name}.sha256").write_text(published)
    steps = plan(resolve({"tensorflow": "2.15"})).steps
    step = next(step for step in steps if isinstance(step, Install) and step.name == "bazel")
    if is_genuine:
        tool = toolchains.install(step, RunContext())
        assert subprocess.check_output([tool.folder / "launcher/bazel"]) == b"from the mirror\n"
    else:
        with pytest.raises(BuildFailure, match="was expected"):
            toolchains.install(step, RunContext())


def test_a_lock_installs_the_same_packages_whatever_is_asked_for_later():
    def patchelf(spec):
        return Install(title="", stage="toolchain", name="programs", conda=(spec,))

    first = toolchains.install(patchelf("patchelf"), RunContext())
    again = toolchains.install(patchelf("patchelf<0.1"), RunContext(), first.lock)
    assert (again.folder, again.lock) == (first.folder, first.lock)
    with pytest.raises(BuildFailure, match="conda-forge cannot supply patchelf"):
        toolchains.install(patchelf("patchelf<0.1"), RunContext())
