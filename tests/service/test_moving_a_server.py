import pytest

from builds.models import Build
from tests.fixtures.service import Service, run_tfwizard

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.full
def test_a_server_moves_from_sqlite_to_postgresql(backup, postgres, tmp_path):
    settings = {"DATABASE_URL": postgres.url}
    assert run_tfwizard("restore", backup, DATA=tmp_path / "moved", **settings) == (0, "")
    moved = Service(tmp_path / "moved", "--no-worker", **settings).start()
    try:
        build = Build.objects.get()
        with moved.client() as client:
            assert client.get(build.artifacts.get().download_url).content == b"the library"
        assert moved.submit({"tensorflow": "2.15"}) == build.pk + 1
        status, said = run_tfwizard("restore", backup, DATA=moved.data, **settings)
        assert status == 2 and "already running" in said
    finally:
        moved.stop()
