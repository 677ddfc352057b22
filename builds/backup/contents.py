"""What a backup holds."""

from datetime import datetime

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from builds.values import Value

FORMAT = 1
MANIFEST = "manifest.json"
ROWS = "database.jsonl"
KEPT = ("secret-key", "logs", "wheels", "uploads")  # of the data folder


class Manifest(Value):
    format: int = FORMAT
    version: str
    made_at: datetime
    migrations: tuple[str, ...]


def tables() -> list[type[Model]]:
    """Sessions are left out, so people sign in again."""
    return list(apps.get_app_config("builds").get_models())


def applied_migrations() -> tuple[str, ...]:
    applied = MigrationRecorder(connection).applied_migrations()
    return tuple(sorted(name for app, name in applied if app == "builds"))
