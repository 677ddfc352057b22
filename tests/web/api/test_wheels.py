import hashlib

import pytest

from tests.fixtures.world import CUDA, plain_wheel

pytestmark = pytest.mark.unit

NO_AVX = "Architecture: x86_64\nFlags: fpu cx8 cmov mmx fxsr syscall sse sse2"


def ids(page):
    return [wheel["id"] for wheel in page["items"]]


def test_wheels_are_found_by_filter_by_checksum_and_by_machine(api, built_wheel):
    old, new, gpu = built_wheel(cpu="x86-64"), built_wheel(python="3.10"), built_wheel(cuda=CUDA)
    first = api("GET /wheels?limit=2")
    assert ids(first) == [gpu.pk, new.pk]
    assert ids(api(f"GET /wheels?before={first['next']}")) == [old.pk]
    assert ids(api("GET /wheels?python=3.10")) == [new.pk]
    assert ids(api("GET /wheels?gpu=8.6")) == [gpu.pk]
    assert ids(api(f"GET /wheels?sha256={old.sha256}")) == [old.pk]
    assert api("GET /wheels?cpu=abacus", status=400)["code"] == "unknown-cpu"
    fitting = api("POST /wheels/fitting", {"text": NO_AVX})
    assert [each["wheel"]["id"] for each in fitting["items"]] == [old.pk]


def test_a_wheel_is_described_downloaded_and_rebuilt(api, built_wheel):
    wheel = built_wheel()
    (file,) = api(f"GET /builds/{wheel.build_id}")["files"]
    assert hashlib.sha256(api.client.get(file["url"]).getvalue()).hexdigest() == file["sha256"]
    path = f"/wheels/{file['id']}"
    assert api(f"GET {path}")["verification"]["status"] == "verified"
    line = api(f"GET {path}/install")["pip"]
    assert f"tensorflow=={file['version']}" in line and "token:tfw_" in line
    assert wheel.build.source in str(api(f"GET {path}/provenance"))
    assert api(f"POST {path}/rebuild", status=201)["parent_id"] == wheel.build_id


def test_a_wheel_is_yanked_and_pinned(api, built_wheel):
    path = f"/wheels/{built_wheel().pk}"
    api(f"PATCH {path}", {"yanked": True, "yank_reason": "It is slow."})
    changed = api(f"PATCH {path}", {"pinned": True})
    assert (changed["pinned"], changed["yanked"], changed["yank_reason"]) == (
        True,
        True,
        "It is slow.",
    )


def test_an_uploaded_wheel_counts_as_verified_after_a_report(api, tmp_path, settings):
    settings.DATA = tmp_path
    with plain_wheel(tmp_path).open("rb") as file:
        form = {"file": file, "recipe": 'tensorflow = "2.15"\npython = 3.11'}
        wheel = api("POST /wheels", files=form, status=201)
    assert (wheel["status"], wheel["build_id"]) == ("not-run-here", None)
    trial = {"status": "verified", "summary": "It ran."}
    tried = api(f"POST /wheels/{wheel['id']}/trials", trial, status=201)
    assert (tried["status"], tried["trials"][0]["sent_by"]) == ("verified", "builder")
