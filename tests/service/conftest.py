import pytest

from tests.fixtures.surroundings import Broker
from tests.service.by_hand import SOUND_RECIPE, ByHand


@pytest.fixture
def own_data(tmp_path, settings, monkeypatch):
    settings.DATA = tmp_path / "data"
    settings.DATA.mkdir()
    monkeypatch.setenv("TFWIZARD_DATA", str(settings.DATA))
    return settings.DATA


@pytest.fixture(scope="package")
def shared_broker(tmp_path_factory):
    server = Broker(tmp_path_factory.mktemp("broker")).start()
    yield server
    server.command.stop()


@pytest.fixture
def join(db, own_data, client, settings, shared_broker):
    """Announces a worker to the server in this process."""
    from builds.accounts import tokens

    settings.BROKER_URL = shared_broker.url
    token = tokens.issue(None, "workers", "worker")[1]

    def announce(name="forge", **facts):
        worker = ByHand(client.generic, token, name, **facts)
        assert worker.announce().status_code == 200
        return worker

    return announce


@pytest.fixture
def submit(builder, django_capture_on_commit_callbacks):
    from builds import queueing
    from builds.recipes.resolve import resolve

    def queue(recipe=None, **options):
        with django_capture_on_commit_callbacks(execute=True):
            build = queueing.submit(resolve(SOUND_RECIPE | (recipe or {})), builder, **options)
        build.refresh_from_db()
        return build

    return queue


@pytest.fixture
def running(join, submit):
    """A worker, and the build that it has claimed."""
    worker, build = join(), submit()
    assert worker.claim(build.pk).status_code == 200
    return worker, build
