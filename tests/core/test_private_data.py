"""Another account on the machine can read nothing in the data folder."""

import stat

import pytest

from tests.fixtures.service import run_tfwizard


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("words", ["check lite-debian --worker local", "backup /nowhere/x.zip"])
def test_whichever_command_comes_first_makes_it_private(tmp_path, words, exists):
    data = tmp_path / "data"
    if exists:
        data.mkdir(mode=0o755)
    run_tfwizard(*words.split(), DATA=data, CACHE=data / "cache", SANDBOX="off")
    assert mode(data) == 0o700


def test_a_folder_that_all_users_share_is_refused_and_left_as_it_is(tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o1777)
    status, said = run_tfwizard("up", DATA=shared)
    assert status == 2 and "shared" in said and "TFWIZARD_DATA" in said
    assert mode(shared) == 0o1777 and not list(shared.iterdir())


@pytest.mark.full
def test_a_folder_that_was_open_is_closed_and_its_sessions_end(start_service, tmp_path):
    service = start_service("--no-worker")
    with service.client() as browser:
        del browser.headers["Authorization"]
        browser.get(service.printed_link)
        service.stop()
        service.start()
        assert browser.get("/account/").status_code == 200

        service.stop()
        service.data.chmod(0o755)
        (service.data / "tfwizard.sqlite3").chmod(0o644)
        service.start()
        assert browser.get("/account/").status_code == 302
    assert (mode(service.data), mode(service.data / "tfwizard.sqlite3")) == (0o700, 0o600)
    assert "signed out" in service.command.output
