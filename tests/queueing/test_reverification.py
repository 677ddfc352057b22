"""A file that failed is kept, and verified again: the server's side, with a worker by hand."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from builds import queueing
from builds.artifacts import index, provenance, store
from builds.core.errors import BadInput
from builds.maintenance import retention
from builds.models import Artifact, Attempt, Build
from builds.products.wheels import labelling
from builds.queueing import attempts
from builds.queueing.dispatch import dispatch
from builds.recipes.resolve import resolve
from tests.fixtures.wheels import write_wheel

RECORD = {"source": "git:1", "own_compiler": False, "toolchain_roots": ["/opt/tools"]}
FAILURE = {"state": "failed", "code": "verification-failed", "message": "It failed."}


def verdict(status):
    outcome = "failed" if status == "failed" else "passed"
    checks = [{"name": "trial", "outcome": outcome, "detail": f"The sum {outcome}."}]
    return {"status": status, "summary": f"The sum {outcome}.", "checks": checks}


def end(worker, wheel, status, *stages, **details):
    worker.beat(*({"type": "stage", "stage": stage} for stage in stages))
    product = worker.upload(wheel.read_bytes(), wheel.name) | {"verification": verdict(status)}
    outcome = FAILURE if status == "failed" else {"state": "succeeded"}
    ending = {"outcome": outcome, "products": [product | details]}
    assert worker.send("POST", f"{worker.attempt}/finish", ending).status_code == 200


def fresh(build):
    return Build.objects.get(pk=build.pk)


def again(worker, build, nonce="second"):
    """The assignment of a repeated verification."""
    queueing.reverify(build)
    dispatch()
    return worker.claim(build.pk, nonce).json()["assignment"]


def in_index():
    return (page := index.project("tensorflow", None, as_json=False)) and page.content.decode()


@pytest.fixture
def wheels(running, tmp_path):
    """The build's wheel as it was packaged, and with its label."""
    _, build = running
    plain = write_wheel(tmp_path / "plain", version=build.release)
    stamp = labelling.Stamp.of(build.recipe, "git:1")
    return plain, labelling.apply(plain, tmp_path / "labelled", stamp, build.pk)


@pytest.fixture
def failed(running, wheels):
    worker, build = running
    end(worker, wheels[1], "failed", "compile", "verify", build_record=RECORD)
    return worker, fresh(build), wheels[1]


def test_a_pass_publishes_the_same_file(failed, builder_client, api):
    worker, build, wheel = failed
    file = build.artifacts.get()
    assert not in_index()
    assert builder_client.get(file.download_url).getvalue() == wheel.read_bytes()
    for _ in range(2):
        assert api(f"POST /builds/{build.pk}/reverify", status=202)["state"] == "queued"
    [kept] = again(worker, build)["kept"]
    assert (kept["sha256"], kept["build_record"]["toolchain_roots"]) == (
        file.sha256,
        ["/opt/tools"],
    )
    fetched = worker.send("GET", f"{worker.attempt}/uploads/{file.sha256}")
    assert fetched.getvalue() == wheel.read_bytes()

    end(worker, wheel, "verified", "verify", "publish", replaces=file.sha256)
    shown = api(f"GET /builds/{build.pk}")
    assert (shown["state"], shown["code"], shown["attempt"]["verifies_only"]) == (
        "succeeded",
        "",
        True,
    )
    assert [(each["id"], each["status"]) for each in shown["files"]] == [(file.pk, "verified")]
    assert wheel.name in in_index()
    assert provenance.of(Artifact.objects.get())["origin"]["attempt"] == 1
    page = builder_client.get(file.get_absolute_url()).text
    assert "Earlier, in attempt 1" in page and "The sum failed." in page
    assert api(f"POST /builds/{build.pk}/reverify", status=400)["code"] == "nothing-kept"


def test_a_wheel_that_had_no_label_gets_one_and_keeps_its_page(
    running, wheels, django_capture_on_commit_callbacks
):
    (worker, build), (plain, labelled) = running, wheels
    end(worker, plain, "failed", "verify")
    before = build.artifacts.get()
    again(worker, build)
    with django_capture_on_commit_callbacks(execute=True):
        end(worker, labelled, "verified", replaces=before.sha256)
    after = build.artifacts.get()
    assert (after.pk, after.published, after.filename) == (before.pk, True, labelled.name)
    assert after.path.exists() and not before.path.exists()
    assert labelled.name in in_index()


def test_a_wheel_that_the_store_rejects_is_kept_with_the_reason(running, wheels, builder_client):
    worker, build = running
    end(worker, wheels[0], "verified")
    file = build.artifacts.get()
    assert (fresh(build).code, file.status, file.published) == ("unlabelled-wheel", "failed", False)
    assert "has no label" in builder_client.get(file.get_absolute_url()).text
    assert file.path.read_bytes() == wheels[0].read_bytes()


def test_a_crash_of_the_store_keeps_the_wheel(running, wheels, monkeypatch):
    worker, build = running
    monkeypatch.setattr(store.variants, "variant_of", lambda _: 1 / 0)
    end(worker, wheels[1], "verified")
    assert (fresh(build).code, build.artifacts.get().published) == ("internal-error", False)


@pytest.mark.parametrize("ending", ["failed", "cancelled", "lost"])
def test_the_file_outlives_a_second_verification_that_does_not_pass(failed, ending):
    worker, build, wheel = failed
    again(worker, build)
    if ending == "failed":
        end(worker, wheel, "failed", replaces=build.artifacts.get().sha256)
    elif ending == "cancelled":
        queueing.cancel(build)
        worker.finish("cancelled")
    else:
        for _ in range(attempts.MAX_LOSSES):
            worker.finish(None, orderly=False)
            dispatch()
            worker.claim(build.pk)
    assert fresh(build).state == ending and not in_index()
    assert len(again(worker, build, "third")["kept"]) == 1
    worker.finish(None, orderly=False)
    assert fresh(build).is_reverifying


def test_a_worker_that_does_not_know_the_task_is_not_sent_it(failed, join):
    _, build, _ = failed
    released = join(abilities=None)
    queueing.reverify(build)
    dispatch()
    assert released.claim(build.pk, "second").status_code == 409
    assert "Upgrade tfwizard on forge" in queueing.waiting(fresh(build)).reason
    small = join("small", memory_bytes=2**30, free_disk_bytes=2**30)
    assert small.claim(build.pk).json()["assignment"]["kept"]


def test_a_released_workers_failure_shows_in_the_verify_stage(running, wheels, builder_client):
    worker, build = running
    end(worker, wheels[1], "failed", "verify", "publish")
    response = builder_client.get(build.get_absolute_url())
    rows = [(row.name, row.state) for row in response.context["stages"]]
    assert rows == [("verify", "failed"), ("publish", "pending")]
    assert "In the verify stage" in response.text
    assert again(worker, build)["kept"][0]["build_record"] is None


def test_a_build_that_is_verified_again_does_not_stand_for_a_changed_folder(failed, tmp_path):
    _, build, _ = failed
    recipe = resolve({"tensorflow": build.release, "source": {"folder": str(tmp_path)}})
    Build.objects.update(**Build.columns(recipe))
    queueing.reverify(build)
    assert queueing.equal_build(recipe) is None


def test_a_build_without_files_cannot_be_verified(running):
    worker, build = running
    with pytest.raises(BadInput, match="has not ended"):
        queueing.reverify(build)
    worker.finish("failed")
    with pytest.raises(BadInput, match="no file to verify"):
        queueing.reverify(build)


def test_the_wait_for_a_second_verification_is_not_part_of_the_builds_time(failed):
    worker, build, wheel = failed
    earlier = {name: F(name) - timedelta(days=3) for name in ("started_at", "finished_at")}
    Build.objects.update(**earlier)
    Attempt.objects.update(**earlier)
    again(worker, build)
    end(worker, wheel, "verified", replaces=build.artifacts.get().sha256)
    assert fresh(build).duration < timedelta(hours=1)


def test_retention_is_announced_and_waits_for_a_verification(failed, builder_client):
    _, build, _ = failed
    assert (
        "Unless it is pinned, it is removed by" in builder_client.get(f"/builds/{build.pk}/").text
    )
    build.artifacts.update(created_at=timezone.now() - timedelta(days=400))
    queueing.reverify(build)
    retention.apply()
    assert build.artifacts.get().path.exists()
    queueing.cancel(build)
    retention.apply()
    page = builder_client.get(f"/builds/{build.pk}/").text
    assert "were removed to save space" in page and "Verify again" not in page


def test_a_retry_waits_for_the_worker_that_has_the_compile(join, submit, builder):
    small, build = join("small", cores=8), submit()
    small.claim(build.pk)
    small.beat({"type": "stage", "stage": "package"})
    small.finish("failed")
    Attempt.objects.update(started_at=timezone.now() - timedelta(hours=5))
    small.claim(submit({"cpu": "x86-64-v2"}).pk)
    large = join("large", cores=64)
    retry = queueing.retry(build, builder)
    dispatch()
    assert large.claim(retry.pk).status_code == 409
    assert queueing.waiting(fresh(retry)).reason.endswith("It has the compiled work.")

    # But for no longer than the compile took.
    Build.objects.filter(pk=retry.pk).update(created_at=timezone.now() - timedelta(hours=6))
    earlier = {name: F(name) - timedelta(hours=6) for name in ("started_at", "finished_at")}
    build.attempts.update(**earlier)
    dispatch()
    assert large.claim(retry.pk).status_code == 200
