import json
import sys
import zipfile
from pathlib import Path

import pytest
from django.core.management import call_command

from builds.core.errors import BadInput, UserFacingError
from builds.maintenance import backups
from builds.maintenance.backups import restore, write
from builds.models import Build, Token, User
from tfwizard.launcher import startup

pytestmark = pytest.mark.django_db(transaction=True)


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
    counts = [table.objects.count() for table in backups.tables()]
    recipe, digest = Build.objects.get().recipe, Token.objects.get().digest
    restore_to = start_afresh()
    restore(backup)
    assert [table.objects.count() for table in backups.tables()] == counts
    build = Build.objects.get()
    assert (build.recipe, Token.objects.get().digest) == (recipe, digest)
    assert build.artifacts.get().path.read_bytes() == b"the library"
    left_out = {"worker-token": b"left out", "retention.lock": b""}
    assert files_in(restore_to) | left_out == files_in(own_data) | left_out
    assert not (restore_to / "worker-token").exists()
    assert backup.stat().st_mode & 0o777 == 0o600


def linked_elsewhere(folder, elsewhere):
    if folder.exists():
        folder.rename(elsewhere)
    elsewhere.mkdir(exist_ok=True)
    folder.symlink_to(elsewhere)
    return elsewhere


def test_folders_may_be_links_to_other_disks(backup, own_data, start_afresh, tmp_path):
    linked_elsewhere(own_data / f"wheels/{Build.objects.get().pk}", tmp_path / "disk-1")
    write(backup)
    disk = linked_elsewhere(start_afresh() / "wheels", tmp_path / "disk-2")
    restore(backup)
    assert list(files_in(disk).values()) == [b"the library"]
    assert Build.objects.get().artifacts.get().path.exists()


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"the Library")])
def test_a_backup_fails_without_a_file_that_its_rows_name(backup, start_afresh, harm):
    harm(Build.objects.get().artifacts.get().path)
    backup.unlink()
    with pytest.raises(UserFacingError, match="libtiny"):
        write(backup)
    assert not backup.exists()
    write(backup, allow_missing=True)
    start_afresh()
    with pytest.raises(UserFacingError, match="libtiny"):
        restore(backup)
    assert not User.objects.exists()
    restore(backup, allow_missing=True)
    assert Build.objects.get().attempts.get().log_path.exists()


def test_a_restore_that_was_killed_stops_the_server_and_can_be_repeated(
    backup, start_afresh, monkeypatch
):
    data = start_afresh()
    monkeypatch.setenv("TFWIZARD_DATA", str(data))
    with monkeypatch.context() as patch:
        patch.setattr(backups, "_undo", lambda: None)
        patch.setattr(backups, "_adopt_keys", lambda archive: sys.exit())
        with pytest.raises(SystemExit):
            restore(backup)
    with pytest.raises(BadInput, match="did not finish"):
        startup.migrate()
    restore(backup)
    startup.migrate()
    assert Build.objects.get().artifacts.get().path.exists()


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
    rewrite(backup, lambda members: {backups.ROWS: members[backups.ROWS] + b'{"model": 1}\n'})


def missing_owner(backup):
    rewrite(backup, lambda members: {backups.ROWS: members[backups.ROWS].split(b"\n", 1)[1]})


def later_format(backup):
    def change(members):
        return {backups.MANIFEST: json.dumps(json.loads(members[backups.MANIFEST]) | {"format": 2})}

    rewrite(backup, change)


def test_a_damaged_backup_restores_nothing(backup, start_afresh):
    whole, restore_to = backup.read_bytes(), start_afresh()
    for damage in (cut_short, changed_byte, path_outside, broken_row, missing_owner, later_format):
        backup.write_bytes(whole)
        damage(backup)
        with pytest.raises(BadInput):
            restore(backup)
        assert not list(restore_to.iterdir()) and not User.objects.exists()
