"""Requests that arrive together, through the real web process and on both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fixtures.by_hand import SOUND_RECIPE

AT_ONCE = 8


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
def server(request, start_service):
    url = request.getfixturevalue("postgres").url if request.param == "postgres" else ""
    service = start_service("--no-worker", DATABASE_URL=url)
    yield service
    service.stop()  # before its database


def test_equal_submissions_that_arrive_together_queue_one_build(server):
    def together(path, body):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return list(pool.map(lambda _: api.post(path, json=body), range(AT_ONCE)))

    with server.client() as api:
        answers = together("/api/v1/builds", {"recipe": SOUND_RECIPE | {"cpu": "x86-64"}})
        assert sorted(answer.status_code for answer in answers) == [200] * (AT_ONCE - 1) + [201]
        assert len({answer.json()["id"] for answer in answers}) == 1

        cpus = ["x86-64", "x86-64-v2", "x86-64-v3"]
        answers = together("/api/v1/matrices", {"recipe": SOUND_RECIPE, "cpus": cpus})
        assert all(answer.is_success for answer in answers)
    assert server.django("sorted(Build.objects.values_list('cpu', flat=True))") == cpus
