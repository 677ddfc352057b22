from pathlib import Path

import click

from builds.errors import BadInput


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Save the server's database, logs, wheels and uploads to FILE. The server may be running."""
    from tfwizard import startup

    startup.set_up_django()
    startup.require_database()

    from builds.backup.writing import write

    try:
        write(file)
    except OSError as error:
        raise BadInput(
            "cannot-write", f"The backup to {file} failed: {error.strerror or error}."
        ) from error
    megabytes = file.stat().st_size / 2**20
    click.echo(f"Saved {file} ({megabytes:.1f} MB). It holds secrets, so keep it private.")
