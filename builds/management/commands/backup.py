from pathlib import Path

from django.core.management import BaseCommand, CommandParser

from builds.core.errors import BadInput
from builds.core.settings import MB
from builds.maintenance.backups import write
from builds.management import require_database


class Command(BaseCommand):
    help = "Save the server's database, logs, wheels and uploads. The server may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--allow-missing", action="store_true", help="Skip lost files.")

    def handle(self, *, file: Path, allow_missing: bool, **options: object) -> str:
        require_database()
        try:
            missing = write(file, allow_missing=allow_missing)
        except OSError as error:
            message = f"The backup to {file} failed: {error.strerror or error}."
            raise BadInput("cannot-write", message) from error
        for name in missing:
            self.stderr.write(f"WARNING: {name} is lost or damaged.")
        megabytes = file.stat().st_size / MB
        return f"Saved {file} ({megabytes:.1f} MB). It holds secrets, so keep it private."
