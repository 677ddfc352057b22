from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--allow-missing", is_flag=True, help="Go on although files are lost or damaged.")
def command(file: Path, allow_missing: bool) -> None:
    """Save the server's database, logs, wheels and uploads to FILE. The server may be running."""
    from tfwizard.launcher import startup

    startup.run_management_command("backup", file, allow_missing=allow_missing)
