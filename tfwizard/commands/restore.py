from pathlib import Path

import click

from builds.environment import data_folder
from builds.errors import BuildFailure


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill a new data folder and database from the backup FILE."""
    from tfwizard import startup

    startup.set_up_django()

    from builds.backup.restoring import restore

    with startup.sole_server():
        startup.migrate()
        try:
            manifest = restore(file)
        except OSError as error:
            raise BuildFailure(
                "cannot-restore", f"The restore failed: {error.strerror or error}."
            ) from error
    click.echo(f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC to {data_folder()}.")
