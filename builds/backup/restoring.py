"""Fills an empty server from a backup: completely, or not at all."""

import io
import os
import shutil
import tempfile
import time
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core import serializers
from django.core.management.color import no_style
from django.core.serializers.base import DeserializationError
from django.db import DataError, IntegrityError, connection, transaction

from builds.backup import contents
from builds.errors import BadInput

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)
BAD_ROWS = (DeserializationError, DataError, IntegrityError)


def restore(file: Path) -> contents.Manifest:
    _require_empty()
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = _manifest(archive)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=settings.DATA) as scratch:
                _unpack(archive, Path(scratch))
                _adopt(archive, Path(scratch))
    except (*DAMAGE, *BAD_ROWS) as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise BadInput(
            "bad-backup",
            f"{file} is damaged, or is no backup of tfwizard: {reason}.",
            "Nothing was restored.",
        ) from error
    return manifest


def _require_empty() -> None:
    has_files = any(any(Path(settings.DATA, name).glob("*")) for name in contents.KEPT)
    if has_files or any(table._base_manager.exists() for table in contents.tables()):
        raise BadInput(
            "not-empty",
            f"The server in {settings.DATA} already has data, and a restore replaces nothing.",
            "Restore to a new TFWIZARD_DATA, and with PostgreSQL to a new database.",
        )


def _manifest(archive: zipfile.ZipFile) -> contents.Manifest:
    with archive.open(contents.MANIFEST) as member:
        manifest = contents.Manifest.model_validate_json(member.read(2**20))
    if (manifest.format, manifest.migrations) != (contents.FORMAT, contents.applied_migrations()):
        raise BadInput(
            "other-version",
            f"This backup is from tfwizard {manifest.version}, whose database differs.",
            "Restore it with that version, and then upgrade.",
        )
    return manifest


def _unpack(archive: zipfile.ZipFile, scratch: Path) -> None:
    members = [
        m for m in archive.infolist() if m.filename not in (contents.MANIFEST, contents.ROWS)
    ]
    needed = sum(member.file_size for member in members)
    if needed > shutil.disk_usage(scratch).free:
        raise BadInput(
            "disk-full",
            f"The backup unpacks to {needed // 2**20} MB, more than is free in {settings.DATA}.",
        )
    for member in members:
        parts = PurePosixPath(member.filename).parts
        if not parts or parts[0] not in contents.KEPT or ".." in parts:
            raise ValueError(f"it holds {member.filename!r}")
        path = Path(archive.extract(member, scratch))
        if not member.is_dir():
            path.chmod(0o600)
            written = time.mktime((*member.date_time, 0, 0, -1))  # retention goes by it
            os.utime(path, (written, written))


@transaction.atomic
def _adopt(archive: zipfile.ZipFile, scratch: Path) -> None:
    with io.TextIOWrapper(archive.open(contents.ROWS), "utf-8") as stream:
        for row in serializers.deserialize("jsonl", stream):
            row.save(force_insert=True)
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), contents.tables()):
            cursor.execute(statement)
    for path in scratch.iterdir():
        path.replace(Path(settings.DATA, path.name))
