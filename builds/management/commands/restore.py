from pathlib import Path

from django.core.management import BaseCommand, CommandParser

from builds.core import full_disk
from builds.core.errors import ServiceError
from builds.core.folders import data_folder, lock_data_folder
from builds.maintenance.backups import restore
from builds.management import require_database


class Command(BaseCommand):
    help = "Fill a new data folder and database from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--allow-missing", action="store_true", help="Skip lost files.")

    def handle(self, *, file: Path, allow_missing: bool, **options: object) -> str:
        with lock_data_folder("server"):
            require_database()
            try:
                manifest = restore(file, allow_missing=allow_missing)
            except OSError as error:
                raise ServiceError(
                    "disk-full" if full_disk.caused(error) else "cannot-restore",
                    f"The restore failed: {error.strerror or error}.",
                    "Nothing was restored.",
                ) from error
        return f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC to {data_folder()}."
