"""What a backup holds."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from builds.core.errors import BuildFailure
from builds.core.values import Value
from builds.models.artifacts import ORIGINALS, artifact_name
from builds.models.builds import NEEDS_UPLOADS
from builds.queueing import uploads
from builds.recipes.recipe import Recipe

FORMAT = 1
MANIFEST = "manifest.json"
ROWS = "database.jsonl"
# Of the data folder. With its key, the worker beside the server stays the same worker.
FOLDERS = ("logs", "wheels", "uploads")
KEYS = ("worker-key", "secret-key")
NAMES_SHOWN = 5


class Manifest(Value):
    format: int = FORMAT
    version: str
    made_at: datetime
    migrations: tuple[str, ...]


def applied_migrations() -> tuple[str, ...]:
    applied = MigrationRecorder(connection).applied_migrations()
    return tuple(sorted(name for app, name in applied if app == "builds"))


def tables() -> list[type[Model]]:
    """As the database has them now, which may be before an upgrade. Sessions are left out."""
    if not (applied := applied_migrations()):
        return []
    state = MigrationLoader(connection).project_state(("builds", applied[-1]))
    return list(state.apps.get_app_config("builds").get_models())


def files_in(folder: Path) -> Iterator[Path]:
    """Follows links, as any folder may lie on another disk. Drafts are left out."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_new = (real := Path(parent).resolve()) not in seen
        seen.add(real)
        for listed in (folders, names):
            listed[:] = [name for name in listed if is_new and not name.startswith(".draft")]
        yield from (Path(parent, name) for name in names)


def files_named_by(row: dict[str, Any]) -> dict[str, str]:
    """By name in the data folder: the file's SHA-256, or nothing where the row has none."""
    fields = row["fields"]
    match row["model"]:
        case "builds.artifact":
            name = artifact_name(fields["build"], fields["sha256"], fields["filename"])
            named = {name: fields["sha256"]}
            if fields["metadata_sha256"]:
                named[f"{name.rpartition('/')[0]}/METADATA"] = fields["metadata_sha256"]
            if fields.get("original_filename"):
                named[f"{ORIGINALS}/{fields['original_sha256']}"] = fields["original_sha256"]
            return named
        case "builds.attempt":
            has_log = any(stage["log_offset"] for stage in fields["stages_data"])
            name = f"logs/{fields['build']}/{fields['number']}.log"
            return {name: ""} if has_log and not fields["log_removed"] else {}
        case "builds.build" if fields["state"] not in NEEDS_UPLOADS and not fields["pinned"]:
            return {}
        case "builds.build" | "builds.teampreset":
            needed = uploads.named_by(Recipe.model_validate(fields["recipe_data"]))
            return {f"uploads/{each.sha256}": each.sha256 for each in needed}
    return {}


def missing_files(named: dict[str, str], found: dict[str, str]) -> list[str]:
    return [name for name in named if name not in found or named[name] not in ("", found[name])]


def incomplete(names: Sequence[str], subject: str, remedy: str) -> BuildFailure:
    more = f", and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    listed = ", ".join(names[:NAMES_SHOWN])
    message = f"{subject} lacks files that its records name, or they are damaged: {listed}{more}."
    return BuildFailure("files-missing", message, remedy)
