import time
from datetime import timedelta

import pytest
from django.utils import timezone

from builds import queueing
from builds.core.liveness import note_alive
from builds.models import Attempt, Build
from builds.queueing.attempts import Sweeper
from builds.queueing.dispatch import dispatch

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


def test_a_build_is_accepted_while_the_broker_is_unreachable(join, submit, settings, tmp_path):
    join()
    settings.BROKER_URL = f"redis+socket://{tmp_path}/none"
    assert submit().state == "queued"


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
