from pathlib import Path

import click

from builds.core.errors import BadInput
from builds.core.folders import cache_folder
from builds.worker.offline import bundles
from builds.worker.run_context import RunContext


@click.command()
@click.argument("bundle", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(bundle: Path) -> None:
    """Import BUNDLE, so that this machine builds its recipe without a network."""
    try:
        recipe = bundles.load(bundle, RunContext()).recipe
    except OSError as error:
        raise BadInput("bad-folder", f"{bundle.name} cannot be imported: {error}.") from error
    wheel = f"{recipe.package} {recipe.tensorflow} for Python {recipe.python}"
    click.echo(f"{cache_folder()} now holds what {wheel} downloads.")
