from pathlib import Path

import click

from builds.core.errors import BadInput


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--allow-missing", is_flag=True, help="Go on although files are lost or damaged.")
def command(file: Path, allow_missing: bool) -> None:
    """Save the server's database, logs, wheels and uploads to FILE. The server may be running."""
    from tfwizard.launcher import startup

    startup.set_up_django()
    startup.require_database()

    from builds.maintenance.backup.writing import write

    try:
        missing = write(file, allow_missing=allow_missing)
    except OSError as error:
        raise BadInput(
            "cannot-write", f"The backup to {file} failed: {error.strerror or error}."
        ) from error
    for name in missing:
        click.echo(f"WARNING: {name} is lost or damaged.", err=True)
    megabytes = file.stat().st_size / 2**20
    click.echo(f"Saved {file} ({megabytes:.1f} MB). It holds secrets, so keep it private.")
