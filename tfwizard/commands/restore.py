from pathlib import Path

import click

from builds.core import full_disk
from builds.core.errors import BuildFailure
from builds.core.folders import data_folder


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--allow-missing", is_flag=True, help="Go on although the backup lacks files.")
def command(file: Path, allow_missing: bool) -> None:
    """Fill a new data folder and database from the backup FILE."""
    from tfwizard.launcher import startup

    startup.set_up_django()

    from builds.maintenance.backup.restoring import restore

    with startup.sole_server():
        startup.require_database()
        try:
            manifest = restore(file, allow_missing=allow_missing)
        except OSError as error:
            raise BuildFailure(
                "disk-full" if full_disk.caused(error) else "cannot-restore",
                f"The restore failed: {error.strerror or error}.",
                "Nothing was restored.",
            ) from error
    click.echo(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC to {data_folder()}.")
