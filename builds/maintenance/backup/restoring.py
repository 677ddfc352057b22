"""Fills an empty server from a backup: completely, or not at all."""

import json
import os
import time
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.loader import MigrationLoader

from builds.core.errors import BadInput
from builds.core.hashing import sha256_of_file
from builds.maintenance.backup import contents

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError)
BAD_ROWS = (ValidationError, DataError, IntegrityError)


def restore(file: Path, *, allow_missing: bool = False) -> contents.Manifest:
    if _marker().exists():
        _undo()
    _require_empty()
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = _manifest(archive)
            _marker().touch()
            try:
                _fill(archive, manifest, allow_missing=allow_missing)
            except BaseException:
                _undo()
                raise
    except (*DAMAGE, *BAD_ROWS) as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise BadInput(
            "bad-backup",
            f"{file} is damaged, or is not a backup of tfwizard: {reason}.",
            "Nothing was restored.",
        ) from error
    _marker().unlink()
    return manifest


def require_finished() -> None:
    if _marker().exists():
        message = f"A restore to {settings.DATA} did not finish."
        raise BadInput("restore-unfinished", message, "Run `tfwizard restore` again.")


def _marker() -> Path:
    """Exists while the server holds a part of a backup, as after a restore that was killed."""
    return Path(settings.DATA, "restoring")


def _stored_files() -> list[Path]:
    folders = (Path(settings.DATA, name) for name in contents.FOLDERS)
    return [path for folder in folders for path in contents.files_in(folder)]


def _require_empty() -> None:
    if _stored_files() or any(table._base_manager.exists() for table in contents.tables()):
        raise BadInput(
            "not-empty",
            f"The server in {settings.DATA} already has data, and a restore replaces nothing.",
            "Restore to a new TFWIZARD_DATA, and with PostgreSQL to a new database.",
        )


def _manifest(archive: zipfile.ZipFile) -> contents.Manifest:
    with archive.open(contents.MANIFEST) as member:
        manifest = contents.Manifest.model_validate_json(member.read(2**20))
    known = {name for app, name in MigrationLoader(connection).graph.nodes if app == "builds"}
    if manifest.format != contents.FORMAT or not set(manifest.migrations or [""]) <= known:
        raise BadInput(
            "other-version",
            f"This backup is from tfwizard {manifest.version}, which is later than this one.",
            "Upgrade tfwizard, and then restore it.",
        )
    return manifest


def _fill(archive: zipfile.ZipFile, manifest: contents.Manifest, *, allow_missing: bool) -> None:
    """The rows go into the tables of the backup's version, which are then migrated."""
    found = _unpack(archive)
    call_command("migrate", "builds", max(manifest.migrations), verbosity=0, skip_checks=True)
    missing = contents.missing_files(_insert_rows(archive), found)
    if missing and not allow_missing:
        remedy = "Nothing was restored. To restore the rest, use --allow-missing."
        raise contents.incomplete(missing, "The backup", remedy)
    call_command("migrate", verbosity=0, skip_checks=True)
    _adopt_keys(archive)


def _unpack(archive: zipfile.ZipFile) -> dict[str, str]:
    """Straight into place, as a folder may be a link to another disk. Returns each SHA-256."""
    found = {}
    for member in archive.infolist():
        parts = PurePosixPath(member.filename).parts
        if member.is_dir() or member.filename in (contents.MANIFEST, contents.ROWS, *contents.KEYS):
            continue
        if len(parts) < 2 or parts[0] not in contents.FOLDERS or ".." in parts:
            raise ValueError(f"it holds {member.filename!r}")
        path = Path(archive.extract(member, settings.DATA))
        path.chmod(0o600)
        found[member.filename] = sha256_of_file(path)
        with path.open("rb") as file:
            os.fsync(file.fileno())
        written = time.mktime((*member.date_time, 0, 0, -1))  # retention goes by it
        os.utime(path, (written, written))
    return found


def _insert_rows(archive: zipfile.ZipFile) -> dict[str, str]:
    """Returns the files that they name."""
    tables = {table._meta.label_lower: table for table in contents.tables()}
    named: dict[str, str] = {}
    with transaction.atomic(), archive.open(contents.ROWS) as lines:
        for row in map(json.loads, lines):
            table = tables[row["model"]]
            values = {"pk": row["pk"]}
            for field in table._meta.concrete_fields:
                if field.name in row["fields"]:
                    values[field.attname] = field.to_python(row["fields"][field.name])
            table(**values).save(force_insert=True)
            named |= contents.files_named_by(row)
        connection.check_constraints()
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
                cursor.execute(statement)
    return named


def _adopt_keys(archive: zipfile.ZipFile) -> None:
    keys = {name: archive.read(name) for name in contents.KEYS if name in archive.namelist()}
    for name, key in keys.items():
        draft = Path(settings.DATA, f".draft-{name}")
        draft.touch(mode=0o600)
        draft.write_bytes(key)
        draft.replace(draft.with_name(name))


def _undo() -> None:
    for path in _stored_files():
        path.unlink()
        with suppress(OSError):  # it stops at a link, or at a folder that is not empty
            os.removedirs(path.parent)
    names = [table._meta.db_table for table in contents.tables()]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), names))
    _marker().unlink()
