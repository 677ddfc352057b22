"""An uploaded wheel is described by what is known of it, and by nothing else."""

import json
import os
import struct
import zipfile

import pytest

from builds.core.errors import BadInput
from builds.models import Artifact, Notice
from builds.products.wheels import archive, labelling
from builds.recipes.resolve import resolve
from tests.fixtures.service import eventually
from tests.fixtures.wheels import write_wheel
from tests.recipes.hardware.samples import BASELINE, lscpu

RECIPE = {"tensorflow": "2.21.0", "python": "3.11"}


@pytest.fixture
def send(api):
    def post(wheel, recipe=None, status=201, **fields):
        with wheel.open("rb") as file:
            fields |= {"recipe": json.dumps(recipe)} if recipe else {}
            return api("POST /wheels", files={"file": file, **fields}, status=status)

    return post


def stamped(folder, **keys):
    stamp = labelling.Stamp.of(resolve(RECIPE | keys), "git:1")
    return labelling.apply(write_wheel(folder), folder / "stamped", stamp, 5)


def for_a_core_2(api):
    return api("POST /wheels/fitting", {"text": lscpu(f"{BASELINE} ssse3")})["items"]


@pytest.mark.parametrize("recipe", [None, RECIPE])
def test_what_nobody_stated_stays_unknown(send, api, builder_client, tmp_path, recipe):
    wheel = send(write_wheel(tmp_path), recipe)
    assert (wheel["target"]["cpu"], wheel["target"]["variant"]) == ("", "unknown.uploaded")
    page = builder_client.get(f"/wheels/{wheel['id']}/").text
    assert not [guess for guess in ("clang", "Bazel", "x86-64-v", "glibc 2.28") if guess in page]
    assert api("GET /wheels?cpu=x86-64-v4")["items"] == []
    assert "does not say which CPU" in " ".join(for_a_core_2(api)[0]["doubts"])


def test_the_cpu_can_be_stated_without_a_recipe(send, api, tmp_path):
    assert send(write_wheel(tmp_path), cpu="Haswell")["target"]["cpu"] == "haswell"
    assert for_a_core_2(api) == []


def test_the_original_can_be_downloaded(send, api, tmp_path):
    original = write_wheel(tmp_path)
    answer = api.client.get(send(original, cpu="x86-64")["original_url"])
    assert b"".join(answer.streaming_content) == original.read_bytes()
    assert original.name in answer["Content-Disposition"]


def test_a_statement_that_contradicts_the_wheels_own_is_refused(send, tmp_path):
    wheel = stamped(tmp_path, cpu="sandybridge")
    refused = send(wheel, RECIPE | {"cpu": "x86-64"}, status=400)
    assert refused["code"] == "wrong-recipe" and "sandybridge" in refused["message"]
    send(wheel, RECIPE | {"cpu": "sandybridge", "cuda": True}, status=400)
    assert send(wheel, RECIPE)["target"]["cpu"] == "sandybridge"


def test_lites_own_sse4_counts(send, api, tmp_path):
    wheel = write_wheel(tmp_path, "tflite_runtime", "2.14.0")
    lite = {"tensorflow": "2.14.0", "package": "tflite-runtime", "python": "3.11", "cpu": "x86-64"}
    assert send(wheel, lite)["target"]["variant"] == "sse2.sse42.uploaded"
    assert for_a_core_2(api) == []


def test_a_credential_in_an_older_wheels_stamp_is_not_published(send, api, tmp_path):
    source = {"git": "https://Planted0@example.org/tf.git", "ref": "main"}
    wheel = send(stamped(tmp_path, source=source))
    assert "Planted0" not in json.dumps(wheel) and wheel["original_url"] is None
    assert b"Planted0" not in archive.read(Artifact.objects.get().path).stamp


def test_a_mistaken_upload_can_be_deleted_but_not_past_an_admin(
    send, api, api_for, admin, stored_wheel, tmp_path
):
    original = write_wheel(tmp_path)
    pk = send(original, cpu="x86-64")["id"]
    api_for(admin)(f"PATCH /wheels/{pk}", {"withdrawn": True})
    assert not send(original, cpu="x86-64")["published"]
    api(f"DELETE /wheels/{pk}", status=403)
    kept = Artifact.objects.get()
    api_for(admin)(f"DELETE /wheels/{pk}", status=204)
    assert not (kept.path.exists() or kept.original_path.exists() or Artifact.objects.exists())
    assert api(f"DELETE /wheels/{stored_wheel().pk}", status=400)["code"] == "not-an-upload"


def trial(status, *checks, **rest):
    checks = [{"name": name, "outcome": outcome, "detail": "So."} for name, outcome in checks]
    return {"status": status, "summary": "So.", "checks": checks, **rest}


def test_a_report_lands_on_each_record_of_those_bytes(send, api, stored_wheel):
    built = stored_wheel("not-run-here")
    upload = send(built.path)
    api(f"POST /wheels/{upload['id']}/trials", trial("verified"), status=201)
    assert [each.status for each in Artifact.objects.all()] == ["verified", "verified"]


RAN = ("install", "passed"), ("trial", "failed")


@pytest.mark.parametrize(
    "report",
    [
        trial("failed", ("install", "failed")),
        trial("failed", ("python-tag", "failed")),
        trial("failed", *RAN, needs={"python_tag": "cp311", "cpu": "x86-64"}),
        trial("failed", ("trial", "passed"), ("gpu", "failed")),
    ],
    ids=["index", "another python", "a lesser cpu", "cuda that it lacks"],
)
def test_trouble_on_the_verifiers_side_does_not_fail_a_wheel(api, stored_wheel, report):
    wheel = stored_wheel("not-run-here", cpu="x86-64-v3")
    now = api(f"POST /wheels/{wheel.pk}/trials", report, status=201)
    assert (now["status"], now["published"]) == ("not-run-here", True)


def test_the_owner_hears_of_a_real_failure(
    transactional_db, api_for, admin, builder, builder_client, stored_wheel, settings, mailoutbox
):
    settings.EMAIL_HOST, builder.email = "mail.example.org", "owner@example.org"
    builder.save()
    wheel = stored_wheel("not-run-here")
    api_for(admin)(f"POST /wheels/{wheel.pk}/trials", trial("failed", *RAN), status=201)
    eventually(lambda: Notice.objects.exclude(delivered_at=None).exists(), 20)
    assert mailoutbox[0].to == [builder.email] and "admin" in mailoutbox[0].body
    assert wheel.get_absolute_url() in builder_client.get("/").text


def test_too_many_members_are_refused_before_they_are_listed(tmp_path, monkeypatch):
    wheel = write_wheel(tmp_path, files=dict.fromkeys(map(str, range(200)), ""))
    content = bytearray(wheel.read_bytes())
    struct.pack_into("<HH", content, len(content) - 14, 1, 1)  # it claims to have one
    wheel.write_bytes(content)
    monkeypatch.setattr(archive, "MAX_MEMBERS", 100)
    monkeypatch.setattr(zipfile.ZipFile, "__init__", lambda *_: pytest.fail("It was listed."))
    with pytest.raises(BadInput, match="more than 100 files"):
        archive.read(wheel)


@pytest.mark.full
def test_a_large_wheel_is_labelled_outside_the_request(start_service, tmp_path):
    service = start_service("--no-worker")
    large = write_wheel(tmp_path, files={"data": os.urandom(2**26)})
    service.child("housekeeping").suspend()
    with service.client() as browser, large.open("rb") as file:
        browser.get(service.printed_link)
        browser.get("/wheels/upload/")
        form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "cpu": "x86-64"}
        waiting = browser.post("/wheels/upload/", files={"wheel": file}, data=form)
        service.child("housekeeping").resume()
        page = waiting.headers["Location"]
        assert "/wheels/uploads/" in page
        done = eventually(lambda: browser.get(page).headers.get("Location"), 60)
        assert "pip install" in browser.get(done).text
        file.seek(0)
        again = browser.post("/api/v1/wheels", files={"file": file}, data={"cpu": "x86-64"})
        assert (again.status_code, f"/wheels/{again.json()['id']}/") == (201, done)
