"""Makes a backup, also while the server runs."""

import hashlib
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.core import serializers
from django.db import connection
from django.utils import timezone

from builds.core.errors import BadInput
from builds.maintenance import retention
from builds.maintenance.backup import contents


def write(destination: Path, *, allow_missing: bool = False) -> list[str]:
    """The file appears whole or not at all, and only its owner can read it.

    Returns the files that it lacks, where that is allowed.
    """
    if not (migrations := contents.applied_migrations()):
        raise BadInput(
            "no-data",
            f"No server has run on {settings.DATA}.",
            "Set TFWIZARD_DATA and TFWIZARD_DATABASE_URL as the server has them.",
        )
    manifest = contents.Manifest(
        version=version("tfwizard"), made_at=timezone.now(), migrations=migrations
    )
    with (
        retention.pause(),
        tempfile.TemporaryDirectory(prefix=".draft-", dir=destination.parent) as scratch,
    ):
        draft = Path(scratch, "backup")
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(contents.MANIFEST, manifest.model_dump_json())
            # Rows first: a file is on disk before any row names it.
            missing = contents.missing_files(_add_rows(archive), _add_files(archive))
        if missing and not allow_missing:
            remedy = "No backup was made. Bring them back, or use --allow-missing."
            raise contents.incomplete(missing, str(settings.DATA), remedy)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(destination)
    return missing


def _add_rows(archive: zipfile.ZipFile) -> dict[str, str]:
    """Returns the files that they name."""
    named, tables = dict[str, str](), contents.tables()
    with _snapshot(), archive.open(contents.ROWS, "w", force_zip64=True) as member:
        for table in tables:
            for row in table._base_manager.order_by("pk").iterator(chunk_size=200):
                line = serializers.serialize("jsonl", [row])
                member.write(line.encode())
                named |= contents.files_named_by(json.loads(line))
    return named


@contextmanager
def _snapshot() -> Iterator[None]:
    """Not `atomic`, which on SQLite would keep every writer waiting."""
    isolation = "DEFERRED" if connection.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {isolation}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _add_files(archive: zipfile.ZipFile) -> dict[str, str]:
    """Returns the SHA-256 of each, by name. It is taken while copying, as a log may be growing."""
    data, found = Path(settings.DATA), {}
    paths = [path for name in contents.FOLDERS for path in contents.files_in(data / name)]
    for path in (*(data / name for name in contents.KEYS), *paths):
        name, digest = path.relative_to(data).as_posix(), hashlib.sha256()
        with suppress(FileNotFoundError), path.open("rb") as file:
            entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
            if name.startswith("logs/"):
                entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as member:
                while chunk := file.read(2**20):
                    digest.update(chunk)
                    member.write(chunk)
            found[name] = digest.hexdigest()
    return found
