"""A finished compile is never discarded, whatever fails after it."""

import errno
import os
import re
import subprocess
from contextlib import suppress

import pytest

from builds.core.errors import BuildFailure
from builds.products.verification import BuildRecord, CompileFlags, FlagSet
from builds.products.wheels import labelling
from builds.recipes.resolve import resolve
from builds.worker import artifacts, stages
from builds.worker.run_context import RunContext
from builds.worker.storage import undelivered, workspace
from builds.worker.terminal import TerminalReporter
from builds.worker.verify import binaries, packages
from tests.fixtures.service import TFWIZARD
from tests.fixtures.trees import TinyTree
from tests.fixtures.wheels import break_import_while, product_of, write_wheel

RECIPE = {"tensorflow": "2.21", "python": "3.11", "cpu": "x86-64-v2"}


def outcomes(product):
    return {check.name: check.outcome for check in product.verification.checks}


@pytest.fixture
def verified(tmp_path):
    """Verifies a small wheel as the end of a build does."""

    def run(wheel=None, flags=("-march=x86-64-v2",), **content):
        wheel = wheel or write_wheel(tmp_path / "out", **content)
        seen = CompileFlags(sets=(FlagSet(flags=flags, commands=9),))
        verifier = artifacts.Verifier(
            resolve(RECIPE), 1, workspace.Workspace(tmp_path, RunContext())
        )
        return verifier.finish(wheel, lambda: BuildRecord(source="git:1", compile_flags=seen))

    return run


def test_a_crash_in_the_checks_keeps_the_wheel_for_a_second_try(verified, build, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(binaries, "check_paths", lambda *_: {}["oops"])
        first = verified()
    assert first.info.verification.status == "failed"
    assert "tfwizard itself failed: KeyError('oops')" in first.info.verification.summary
    assert outcomes(first.info) == {"unfinished": "skipped"}

    again = build(resolve(RECIPE), kept=first)
    assert (again.outcome.state, again.stages) == ("succeeded", ["verify", "publish"]), again.text
    [product] = again.products
    assert product.filename.startswith("tensorflow-2.21.0+sse42.")
    assert outcomes(product)["cpu-flags"] == outcomes(product)["trial"] == "passed"


def test_a_wheel_for_another_cpu_fails_in_the_verify_stage_each_time(verified, build):
    again = build(resolve(RECIPE), kept=(first := verified(flags=())))
    assert (again.outcome.code, again.stages) == ("cpu-not-applied", ["verify"])
    assert again.products[0].sha256 == first.info.sha256


def test_a_file_that_cannot_be_labelled_is_kept_as_it_is(verified, tmp_path):
    (wheel := tmp_path / "tensorflow-2.21.0-cp311-cp311-linux_x86_64.whl").write_bytes(b"no zip")
    file, product = verified(wheel)
    assert (file.read_bytes(), outcomes(product)["label"]) == (b"no zip", "failed")


def test_a_failed_check_stands_where_it_cannot_be_repeated(verified, build, monkeypatch):
    first = verified(code="raise ImportError('broken')")

    def no_python(*_):
        raise BuildFailure("no-python", "There is no Python 3.11 here.")

    monkeypatch.setattr(packages, "find_python", no_python)
    again = build(resolve(RECIPE), kept=first)
    assert again.outcome.code == "verification-failed"
    assert "could not be repeated here. There is no Python 3.11" in again.outcome.message
    assert outcomes(again.products[0])["trial"] == "failed"


def test_a_wheel_without_a_build_record_keeps_its_name(build, tmp_path):
    stamp = labelling.Stamp.of(resolve(RECIPE), "git:1", ["-march=x86-64-v2", "-mavx"])
    wheel = labelling.apply(write_wheel(tmp_path / "plain"), tmp_path / "labelled", stamp, 1)
    [product] = build(resolve(RECIPE), kept=(wheel, product_of(wheel))).products
    assert (product.filename, outcomes(product)["cpu-flags"]) == (wheel.name, "skipped")


def test_a_file_that_cannot_be_delivered_stays_on_the_machine(tmp_path, monkeypatch):
    def disk_is_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("TFWIZARD_DATA", str(tmp_path / "data"))
    wheel = write_wheel(tmp_path / "out")
    verifier = artifacts.Verifier(resolve(RECIPE), 7, workspace.Workspace(tmp_path, RunContext()))
    reporter = TerminalReporter(tmp_path, {})
    reporter.deliver = disk_is_full
    finished = [artifacts.BuiltArtifact(wheel, product_of(wheel))]
    with pytest.raises(BuildFailure) as raised:
        verifier.hand_over(finished, reporter, publish=True)
    [kept] = undelivered.folder().glob("*/*")
    assert kept.read_bytes() == wheel.read_bytes() and str(kept.parent) in raised.value.remedy
    undelivered.prune()
    assert kept.exists()
    os.utime(kept.parent, (0, 0))
    undelivered.prune()
    assert not kept.exists()


@pytest.mark.full
def test_the_command_leaves_a_failed_wheel_and_verifies_it_again(tiny_tree, tmp_path):
    def run(*words):
        env = os.environ | {"TFWIZARD_SANDBOX": "off"}
        return subprocess.run([*TFWIZARD, *words], env=env, capture_output=True, text=True)

    fault, out = break_import_while(tiny_tree, tmp_path / "fault"), tmp_path / "out"
    with (tiny_tree.folder / ".bazelrc").open("a") as bazelrc:
        bazelrc.write("aquery --no_such_option\n")
    built = run("build", tiny_tree.recipe_file(), "--out", out, "--until", "verify")
    [wheel] = out.glob("failed/*.whl")
    assert built.returncode == 1 and f"tfwizard reverify {wheel}" in built.stderr
    assert "CPU flags: skipped" in built.stdout

    assert run("reverify", wheel).returncode == 1
    fault.unlink()
    passed = run("reverify", wheel)
    assert passed.returncode == 0, passed.stdout
    assert [file for file in out.rglob("*") if file.is_file()] == [out / wheel.name]
    assert run("reverify", out / wheel.name).returncode == 2


@pytest.mark.toolchains
def test_a_retry_after_a_failure_in_packaging_compiles_nothing(build, tiny_tree):
    tiny_tree.hook("package", "exit 1")
    recipe = tiny_tree.recipe(compiler_flags=[f"-DONCE_{os.urandom(8).hex()}"])
    first = build(recipe)
    assert first.outcome.code == "package-failed"
    tiny_tree.hook("package", "")
    second = build(recipe)
    assert second.outcome.state == "succeeded"
    cold, warm = (each.of_type("cache")[-1] for each in (first, second))
    assert warm.hits > cold.hits and warm.executed <= 1  # the hook is never cached


@pytest.mark.toolchains
def test_a_core_that_loses_the_cpu_flags_leaves_its_wheel(build, tmp_path):
    tree = TinyTree(tmp_path / "tree", "1.14.0")
    tree.replace("tensorflow/core/BUILD", "alwayslink", 'nocopts = "-march=.*", alwayslink')
    built = build(tree.recipe())
    assert (built.outcome.code, built.stages[-1]) == ("cpu-not-applied", "verify"), built.text
    assert re.search(r"(\d+) of \1 compile commands lack -march=", built.outcome.message)
    assert built.wheel.exists()


@pytest.mark.toolchains
def test_without_a_compile_cache_a_retry_starts_at_packaging(
    build, tiny_tree, tmp_path, monkeypatch
):
    """No registry has a Bazel so old, so a later one is treated as if it had no cache."""
    monkeypatch.setattr(stages, "has_compile_cache", lambda _: False)
    monkeypatch.setenv("TFWIZARD_DATA", str(tmp_path / "data"))
    tiny_tree.hook("package", "[ -e tried ] || { touch tried; exit 1; }")
    assert build(tiny_tree.recipe(), jobs=2).outcome.code == "package-failed"
    workspace.remove_abandoned()
    second = build(tiny_tree.recipe(), jobs=1)
    assert second.outcome.state == "succeeded", second.text
    assert second.stages == ["source", "toolchain", "package", "verify", "publish"]
    assert outcomes(second.products[0])["cpu-flags"] == "passed"


def test_only_the_latest_workspace_waits_for_its_retry_and_not_for_ever(tmp_path, monkeypatch):
    def keep(key):
        with suppress(BuildFailure), workspace.workspace(RunContext()) as space:
            assert space.keep_for_retry(key)
            raise BuildFailure("package-failed", "It failed.")
        workspace.remove_abandoned()
        return space.folder

    monkeypatch.setenv("TFWIZARD_DATA", str(tmp_path / "data"))
    first, second = keep("first"), keep("second")
    assert (first.exists(), second.exists()) == (False, True)
    with workspace.resume("first", RunContext()) as found:
        assert found is None
    os.utime(second / workspace.KEPT, (0, 0))
    workspace.remove_abandoned()
    assert not second.exists()
