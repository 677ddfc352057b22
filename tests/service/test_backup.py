import json
import zipfile

import pytest
from django.core.management import call_command

from builds import uploads
from builds.backup import contents
from builds.backup.restoring import restore
from builds.backup.writing import write
from builds.errors import BadInput
from builds.models import Build, Token, User
from tests.fixtures.service import Service, run_tfwizard

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(join, submit, own_data, tmp_path):
    worker, build = join(), submit()
    worker.claim(build.pk)
    worker.log(0, b"log \xff\n")
    worker.finish("succeeded", worker.upload(b"the library"))
    uploads.store("graph.pb", [b"graph"])
    (own_data / "secret-key").write_text("the key")
    (own_data / "worker-token").write_text("left out")
    write(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@pytest.fixture
def start_afresh(settings, tmp_path):
    def empty():
        call_command("flush", interactive=False, verbosity=0)
        settings.DATA = tmp_path / "new"
        settings.DATA.mkdir()
        return settings.DATA

    return empty


def files_in(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def rewrite(backup, changes):
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(backup, "w") as archive:
        for name, content in (members | changes(members)).items():
            archive.writestr(name, content)


def test_a_restore_brings_back_every_row_and_file(backup, own_data, start_afresh):
    counts = [table.objects.count() for table in contents.tables()]
    recipe, digest = Build.objects.get().recipe, Token.objects.get().digest
    restore_to = start_afresh()
    restore(backup)
    assert [table.objects.count() for table in contents.tables()] == counts
    build = Build.objects.get()
    assert (build.recipe, Token.objects.get().digest) == (recipe, digest)
    assert build.artifacts.get().path.read_bytes() == b"the library"
    assert files_in(restore_to) | {"worker-token": b"left out"} == files_in(own_data)
    assert not (restore_to / "worker-token").exists()
    assert backup.stat().st_mode & 0o777 == 0o600


def test_a_restore_replaces_nothing(backup):
    with pytest.raises(BadInput, match="already has data"):
        restore(backup)


def cut_short(backup):
    backup.write_bytes(backup.read_bytes()[:-100])


def changed_byte(backup):
    backup.write_bytes(backup.read_bytes().replace(b"the library", b"the Library"))


def path_outside(backup):
    rewrite(backup, lambda members: {"logs/../../outside": b"!"})


def broken_row(backup):
    rewrite(backup, lambda members: {contents.ROWS: members[contents.ROWS] + b'{"model": 1}\n'})


def missing_owner(backup):
    rewrite(backup, lambda members: {contents.ROWS: members[contents.ROWS].split(b"\n", 1)[1]})


def later_format(backup):
    def change(members):
        return {
            contents.MANIFEST: json.dumps(json.loads(members[contents.MANIFEST]) | {"format": 2})
        }

    rewrite(backup, change)


def test_a_damaged_backup_restores_nothing(backup, start_afresh):
    whole, restore_to = backup.read_bytes(), start_afresh()
    for damage in (cut_short, changed_byte, path_outside, broken_row, missing_owner, later_format):
        backup.write_bytes(whole)
        damage(backup)
        with pytest.raises(BadInput):
            restore(backup)
        assert not list(restore_to.iterdir()) and not User.objects.exists()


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
