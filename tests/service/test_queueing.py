import subprocess
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from builds import queueing
from builds.core.errors import BadInput
from builds.core.liveness import note_alive
from builds.models import Attempt, Build, Worker
from builds.plans.planner import plan
from builds.queueing.dispatch import dispatch
from builds.queueing.submission import RefusedByChecks
from builds.queueing.sweep import Sweeper

AN_HOUR_AGO = timezone.now() - timedelta(hours=1)
MAC = {"platform": "macos-arm64", "cpu": "apple-m1", "system_compiler": "clang-15.0"}
GPU = {"gpus": [{"name": "RTX 3090", "capability": "8.6"}], "driver_cuda": "12.8"}


def test_each_platform_goes_to_its_own_worker(join, submit):
    linux, mac = join("linux"), join("mac", **MAC)
    for_mac, for_linux = submit({"platform": "macos-arm64"}), submit()
    assert (for_mac.sent_to.name, for_linux.sent_to.name) == ("mac", "linux")
    assert linux.claim(for_mac.pk).status_code == mac.claim(for_linux.pk).status_code == 409


def test_a_gpu_is_kept_for_the_cuda_builds(join, submit):
    join("with a card", cores=64, **GPU)
    join("plain")
    first = submit()
    assert first.sent_to.name == "plain"
    queueing.cancel(first)
    cuda = submit({"cuda": {"capabilities": ["8.6"]}}, licence_accepted=True)
    assert cuda.sent_to.name == "with a card"


def test_a_build_says_what_it_waits_for(join, submit):
    build = submit()
    assert queueing.waiting(build) == queueing.Waiting(
        1, "Waiting for a linux-x86_64 worker. None is online.", needs_worker=True
    )
    join("cramped", free_disk_bytes=2**20)
    build.refresh_from_db()
    assert build.sent_to is None
    assert "cramped does not" in queueing.waiting(build).reason
    join("roomy").claim(build.pk)
    assert queueing.waiting(submit()) == queueing.Waiting(
        1, "Waiting for roomy to be free.", needs_worker=False
    )


def test_a_busy_worker_is_sent_nothing_until_it_is_free(running, submit):
    worker, _ = running
    second, third = submit(), submit()
    assert second.sent_to is None
    worker.finish()
    dispatch()
    assert list(Build.objects.exclude(sent_to=None)) == [second]
    assert queueing.waiting(third).position == 2


def test_a_build_that_was_ignored_goes_to_another_worker(join, submit):
    join("deaf", cores=64)
    join("second")
    assert submit().sent_to.name == "deaf"
    Build.objects.update(sent_at=AN_HOUR_AGO)
    dispatch()
    assert Build.objects.get().sent_to.name == "second"


def test_a_build_is_accepted_while_the_broker_is_away(join, submit, settings, tmp_path):
    join()
    settings.BROKER_URL = f"redis+socket://{tmp_path}/none"
    assert submit().state == "queued"


def test_a_refused_recipe_is_queued_only_when_overruled(join, submit):
    join(free_disk_bytes=2**20)
    with pytest.raises(RefusedByChecks):
        submit()
    assert not Build.objects.exists()
    assert submit(overruled=True).sent_to == Worker.objects.get()


def test_a_second_click_on_retry_finds_the_first(running, builder):
    worker, build = running
    with pytest.raises(BadInput, match="has not ended"):
        queueing.retry(build, builder)
    worker.finish("failed")
    again = queueing.retry(build, builder)
    assert again != build and again == queueing.retry(build, builder)


def test_an_exact_rebuild_waits_for_the_compiler_that_system_meant(join, submit, builder):
    worker, build = join(), submit({"compiler": "system"})
    worker.claim(build.pk)
    planned = plan(build.recipe, Worker.objects.get().facts).model_dump(mode="json")
    worker.beat({"type": "planned", "plan": planned, "source": "sha256:" + "a" * 64})
    worker.finish("succeeded", worker.upload(b"library"))
    worker.announce(facts=worker.facts | {"system_compiler": "gcc-11.4"})

    rebuild = queueing.rebuild_exactly(build.artifacts.get(), builder)
    queueing.cancel(rebuild)
    retried = queueing.retry(rebuild, builder)
    assert retried.recipe.compiler == "system"
    dispatch()
    assert worker.claim(retried.pk).status_code == 409
    assert "whose own compiler is GCC 12.2" in queueing.waiting(retried).reason
    assert join("as it was").claim(retried.pk).status_code == 200


def test_an_equal_build_is_one_that_is_under_way_or_has_its_file(running):
    worker, build = running
    assert queueing.equal_build(build.recipe) == build
    worker.finish("succeeded", worker.upload(b"library"))
    assert queueing.equal_build(build.recipe) == build
    build.artifacts.update(yanked=True)
    assert queueing.equal_build(build.recipe) is None


def test_a_branch_that_has_moved_is_no_longer_equal(submit, tmp_path, monkeypatch):
    def git(*words):
        argv = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words]
        return subprocess.check_output(argv, cwd=tmp_path, text=True).strip()

    monkeypatch.setenv("TFWIZARD_SOURCE_ROOTS", str(tmp_path))
    git("init", "--initial-branch=main")
    git("commit", "--allow-empty", "--message=first")
    build = submit({"source": {"git": f"file://{tmp_path}", "ref": "main"}})
    Build.objects.update(state="running", source=f"git:{git('rev-parse', 'HEAD')}")
    assert queueing.equal_build(build.recipe) == build
    git("commit", "--allow-empty", "--message=second")
    assert queueing.equal_build(build.recipe) is None


@pytest.mark.parametrize(
    ("web_was_up", "seconds_since_sweep", "state"),
    [(True, 1, "queued"), (False, 1, "running"), (True, 3600, "running")],
    ids=["server listening", "web down", "database away"],
)
def test_silence_counts_only_while_the_server_listens(
    running, web_was_up, seconds_since_sweep, state
):
    Attempt.objects.update(heartbeat_at=AN_HOUR_AGO)
    if web_was_up:
        note_alive("web")
    sweeper = Sweeper()
    sweeper.listening_since = AN_HOUR_AGO.timestamp()
    sweeper.last_sweep = time.time() - seconds_since_sweep
    sweeper.sweep()
    assert Build.objects.get().state == state
