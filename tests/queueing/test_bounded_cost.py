"""What one request or one user can cost is limited, and the refusal says so."""

import pytest

from builds import queueing
from builds.core.errors import BadInput
from builds.queueing import matching
from builds.queueing.dispatch import dispatch
from builds.recipes.files import parse_recipe


@pytest.fixture
def checks_made(monkeypatch):
    made, real = [], matching.check
    monkeypatch.setattr(matching, "check", lambda *a, **k: made.append(a) or real(*a, **k))
    return made


def test_a_worker_that_does_not_fit_is_checked_once_until_it_changes(join, submit, checks_made):
    builds = [submit({"python": python}) for python in ("3.10", "3.11")]
    join("small", free_disk_bytes=2**30)
    checks_made.clear()
    join("small", free_disk_bytes=2**30 + 5000)
    dispatch()
    assert checks_made == []
    join("small")
    builds[0].refresh_from_db()
    assert builds[0].sent_to.name == "small"


def test_one_user_cannot_queue_without_end(api, api_for, admin, monkeypatch):
    monkeypatch.setenv("TFWIZARD_QUEUE_LIMIT", "2")
    order = {"recipe": {"tensorflow": "2.15"}, "rebuild": True}
    first, _ = (api("POST /builds", order, status=201) for _ in range(2))
    assert api("POST /builds", order, status=429)["code"] == "queue-full"
    api("POST /matrices", order | {"pythons": ["3.10"]}, status=429)
    api_for(admin)("POST /builds", order, status=201)
    api(f"POST /builds/{first['id']}/cancel")
    api(f"POST /builds/{first['id']}/retry", status=201)


@pytest.mark.django_db(transaction=True)
def test_a_retry_is_checked_outside_any_transaction(builder, recorded_build, monkeypatch):
    from django.db import connection

    inside, real = [], matching.check_recipe
    monkeypatch.setattr(
        matching,
        "check_recipe",
        lambda *a, **k: inside.append(connection.in_atomic_block) or real(*a, **k),
    )
    failed = recorded_build(state="failed")
    assert queueing.retry(failed, builder) == queueing.retry(failed, builder)
    assert inside == [False]


@pytest.mark.parametrize("path", ["/wheels?release=", "/builds?release=", "/builds?python="])
def test_an_endless_address_is_refused(api, path):
    assert api(f"GET {path}{'1' * 50_001}", status=414)["code"] == "address-too-long"


def test_json_with_too_many_values_is_refused_before_it_is_parsed(api):
    body = '{"recipe": {"bazel_flags": [' + "[]," * 200_000 + "[]]}}"
    assert api("POST /recipes/plan", body, status=413)["code"] == "json-too-large"
    with pytest.raises(BadInput, match="values"):
        parse_recipe(body.encode())


def test_commas_inside_text_are_no_values(api):
    api("POST /hardware", {"text": '"[],\\' * 200_000 + "\nRTX 3090"}, status=400)
