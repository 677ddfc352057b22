"""Makes a backup, also while the server runs."""

import io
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

from builds.backup import contents
from builds.disk import files_under
from builds.errors import BadInput


def write(destination: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if not (migrations := contents.applied_migrations()):
        raise BadInput(
            "no-data",
            f"No server has run on {settings.DATA}.",
            "Set TFWIZARD_DATA and TFWIZARD_DATABASE_URL as the server has them.",
        )
    manifest = contents.Manifest(
        version=version("tfwizard"), made_at=timezone.now(), migrations=migrations
    )
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=destination.parent) as scratch:
        draft = Path(scratch, "backup")
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(
                file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
            ) as archive:
                archive.writestr(contents.MANIFEST, manifest.model_dump_json())
                # Rows first: a file is on disk before any row names it.
                _add_rows(archive)
                _add_files(archive)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(destination)


def _add_rows(archive: zipfile.ZipFile) -> None:
    member = archive.open(contents.ROWS, "w", force_zip64=True)
    with _snapshot(), io.TextIOWrapper(member, "utf-8") as stream:
        for table in contents.tables():
            rows = table._base_manager.order_by("pk").iterator(chunk_size=200)
            serializers.serialize("jsonl", rows, stream=stream)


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


def _add_files(archive: zipfile.ZipFile) -> None:
    for kept in contents.KEPT:
        top = Path(settings.DATA, kept)
        for path in [top] if top.is_file() else [Path(name) for name, _ in files_under(top)]:
            name = path.relative_to(settings.DATA)
            if any(part.startswith(".draft") for part in name.parts):
                continue
            method = zipfile.ZIP_DEFLATED if kept == "logs" else zipfile.ZIP_STORED
            with suppress(FileNotFoundError):  # retention has just taken it
                archive.write(path, name.as_posix(), method, compresslevel=1)
