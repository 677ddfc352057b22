"""Each fault strikes real processes in the middle of a build."""

import signal
import sys
import time

import pytest
import redis

from builds.connections import broker as celery_broker
from tests.fixtures.service import PROGRAMS, TFWIZARD, Service, eventually, is_alive
from tests.fixtures.surroundings import Relay
from tests.service.held import Held, processes_with

pytestmark = pytest.mark.full
LOST_AFTER = 12


@pytest.fixture(scope="module")
def up(tmp_path_factory, source_roots):
    data = tmp_path_factory.mktemp("faults") / "data"
    service = Service(data, SOURCE_ROOTS=source_roots, LOST_AFTER_SECONDS=LOST_AFTER)
    yield service.start()
    service.stop()


def pool_child(worker):
    (child,) = worker.children()
    return child


@pytest.mark.parametrize("victim", [lambda worker: worker, pool_child], ids=["main", "pool child"])
def test_a_killed_workers_build_runs_again(up, tiny_tree, victim):
    build = Held(up, tiny_tree)
    build.prints()
    acknowledged = up.log(build.pk)
    victim(up.child("worker")).kill()
    build.prints(attempt=2)
    build.release()
    build.ends("lost", "succeeded")
    assert up.log(build.pk).startswith(acknowledged)
    eventually(lambda: not list(up.data.glob("workspaces/build-*")))


def test_a_build_outlives_a_killed_web_process(up, tiny_tree):
    build = Held(up, tiny_tree)
    build.prints()
    web = up.child("web")
    web.kill()
    eventually(lambda: not is_alive(web))
    build.prints()
    build.release()
    build.ends("succeeded")


def test_a_broker_that_restarts_empty_loses_no_build(up, tiny_tree):
    build = Held(up, tiny_tree)
    build.prints()
    up.child("(valkey|redis)").kill()
    build.prints()
    build.release()
    build.ends("succeeded")

    # This one's message is waiting in the broker when it dies.
    worker, client = up.child("worker"), redis.from_url(celery_broker.client_url(up.broker_url))
    queue = up.django("Worker.objects.get().queue")
    tiny_tree.hook("configure", "true")
    worker.suspend()
    eventually(lambda: not client.info("clients")["blocked_clients"])
    pk = up.submit(tiny_tree.data(), until="configure")
    eventually(lambda: client.llen(queue))
    up.child("(valkey|redis)").kill()
    worker.resume()
    up.wait(pk)
    assert len(up.attempts(pk)) == 1


def test_a_build_outlives_a_database_that_is_away(start_service, postgres, tiny_tree):
    service = start_service(DATABASE_URL=postgres.url, LOST_AFTER_SECONDS=LOST_AFTER)
    build = Held(service, tiny_tree)
    build.prints()
    with service.client() as client:
        postgres.stop()
        assert client.get("/healthz").json()["database"] is False
        time.sleep(LOST_AFTER + 2)
        postgres.start()
        build.prints()
        eventually(lambda: client.get("/healthz").is_success)
    build.release()
    build.ends("succeeded")
    assert service.command.output.count("Housekeeping waits for the database") < 8


def test_a_build_compiles_on_through_an_outage_and_delivers_afterwards(start_service, tiny_tree):
    service = start_service("--no-worker", LOST_AFTER_SECONDS=LOST_AFTER)
    with Relay(service.port) as network:
        network.loses_next_answer_to = b"/claim"
        service.start_worker("far", url=network.url)
        build = Held(service, tiny_tree, until="publish")
        build.prints()
        network.loses_next_answer_to = b"/log/"
        eventually(lambda: not network.loses_next_answer_to)
        build.prints()

        network.is_cut = True
        eventually(lambda: service.build(build.pk)["state"] == "queued")
        assert build.running()
        build.release()
        eventually(lambda: list(service.data.parent.glob("far/spool/*/ending")))
        network.is_cut = False
        build.ends("succeeded")
        assert service.django("Artifact.objects.get().published")
        service.stop()


def test_of_two_workers_with_one_build_only_the_later_publishes(start_service, tiny_tree):
    service = start_service("--no-worker", LOST_AFTER_SECONDS=LOST_AFTER)
    with Relay(service.port) as network:
        far = service.start_worker("far", url=network.url)
        build = Held(service, tiny_tree, until="publish")
        build.prints()
        service.start_worker("near")
        (first,) = build.running()

        network.is_cut = True
        build.prints(attempt=2)
        acknowledged = service.log(build.pk)
        build.release(first)
        eventually(lambda: list(service.data.parent.glob("far/spool/*/ending")))
        network.is_cut = False
        far.wait_for("has ended here")
        build.release()
        build.ends("lost", "succeeded", at_once=2)
        assert service.log(build.pk) == acknowledged
        assert service.django("Artifact.objects.count()") == 1
        assert list(service.data.parent.glob("far/undelivered/*/*.whl"))
        service.stop()


def test_a_task_runs_once_though_sent_twice_and_past_its_visibility(start_service, tiny_tree):
    program = [sys.executable, PROGRAMS / "short_visibility.py"]
    service = start_service("--no-worker")
    first = service.start_worker("first", program=program)
    build = Held(service, tiny_tree)
    build.prints()
    second = service.start_worker("second", program=program)  # sweeps for overdue tasks
    client = redis.from_url(celery_broker.client_url(service.broker_url))
    queues = service.django("[worker.queue for worker in Worker.objects.all()]")
    assert (client.hlen("unacked"), sum(map(client.llen, queues))) == (0, 0)

    with celery_broker.celery_app(service.broker_url) as app:
        for queue in queues:
            app.send_task(celery_broker.BUILD_TASK, (build.pk,), queue=queue)
    second.wait_for("is not claimed")
    build.release()
    first.wait_for("is not claimed")
    build.ends("succeeded")


def test_a_workers_full_disk_fails_the_build_and_says_so(start_service, small_disk, tiny_tree):
    service = start_service("--no-worker")
    program = [*small_disk.enter, *TFWIZARD]
    service.start_worker("cramped", program=program, DATA=small_disk.folder / "data")
    build = Held(service, tiny_tree, overruled=True)
    build.prints()
    small_disk.fill()
    build.ends("failed")
    assert service.build(build.pk)["code"] == "disk-full"

    small_disk.free()
    again = Held(service, tiny_tree, overruled=True)
    again.prints()
    again.release()
    again.ends("succeeded")


def test_a_build_waits_out_the_servers_full_disk(small_disk, broker, tiny_tree, tmp_path):
    (small_disk.from_outside / "data").mkdir()
    options = {"prefix": small_disk.enter, "SOURCE_ROOTS": tmp_path, "BROKER_URL": broker.url}
    service = Service(small_disk.folder / "data", "--no-worker", **options)
    service.files = small_disk.from_outside / "data"
    try:
        worker = service.start().start_worker("roomy", DATA=tmp_path / "roomy")
        build = Held(service, tiny_tree)
        build.prints()
        small_disk.fill()
        worker.wait_for("The server is unreachable")
        build.release()
        eventually(lambda: not processes_with(build.marker))
        small_disk.free()
        build.ends("succeeded")
    finally:
        service.stop()


def test_ctrl_c_hands_the_build_back_and_it_resumes_from_its_cache(start_service, tiny_tree):
    service = start_service()
    tiny_tree.replace("tensorflow/core/framework/kernels.cc", "=hello", f"={time.time_ns()}")
    build = Held(service, tiny_tree, "package", until="publish")
    build.prints()
    started = service.command.descendants()
    assert service.stop() == 0
    assert not [process for process in started if is_alive(process)]

    service.start()
    build.prints(attempt=2)
    build.release()
    build.ends("lost", "succeeded")
    first, second = service.attempts(build.pk)
    assert first["code"] == "worker-stopped"
    assert second["cache_executed"] < first["cache_executed"] and second["cache_hits"] > 0
    assert service.django("Artifact.objects.get().published")


def test_kill_9_of_up_itself_leaves_nothing_and_loses_nothing(start_service, tiny_tree):
    service = start_service()
    build = Held(service, tiny_tree)
    build.prints()
    started = service.command.descendants()
    service.command.stop(signal.SIGKILL)
    eventually(lambda: not [process for process in started if is_alive(process)])
    service.stop()
    service.start()
    build.prints(attempt=2)
    build.release()
    build.ends("lost", "succeeded")


def test_a_log_without_end_stops_its_build(start_service, tiny_tree):
    service = start_service(LOG_LIMIT_MB=5)
    tiny_tree.hook("configure", "yes")
    pk = service.submit(tiny_tree.data())
    assert service.wait(pk, "failed")["code"] == "log-too-large"
    assert 3 * 2**20 <= len(service.log(pk)) <= 5 * 2**20
    eventually(lambda: not list(service.data.glob("spool/v1-*")))
