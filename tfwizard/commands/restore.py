from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--allow-missing", is_flag=True, help="Go on although the backup lacks files.")
def command(file: Path, allow_missing: bool) -> None:
    """Fill a new data folder and database from the backup FILE."""
    from tfwizard.launcher import startup

    startup.run_management_command("restore", file, allow_missing=allow_missing)
