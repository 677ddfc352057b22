import sys
from pathlib import Path

import click

from builds.core.errors import BuildFailure
from builds.core.settings import MB
from builds.recipes.checks import check
from builds.recipes.files import load
from builds.worker.offline.collecting import collect
from builds.worker.run_context import RunContext
from builds.worker.terminal import TerminalReporter, require_writable
from builds.worker.tools import conda, licences


@click.command()
@click.argument("recipe")
@click.option(
    "--out",
    required=True,
    metavar="BUNDLE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.",
)
@click.option("--force", is_flag=True, help="Overrule a refusal.")
@click.option(
    "--accept-nvidia-licence", is_flag=True, help="Accept the terms of CUDA and cuDNN, once."
)
def command(recipe: str, out: Path, force: bool, accept_nvidia_licence: bool) -> None:
    """Collect all that RECIPE downloads, for a machine without a network."""
    loaded = load(recipe)
    require_writable(out.parent)
    if (refusals := check(loaded.recipe).refusals) and not force:
        message = " ".join(finding.message for finding in refusals)
        raise BuildFailure("refused", message, "Change the recipe, or use --force.")
    if accept_nvidia_licence:
        licences.accept()
    lacking = collect(loaded.recipe, out, TerminalReporter(out.parent, loaded.uploads), _broker)
    for each in lacking:
        click.echo(f"WARNING: The bundle lacks {each}")
    click.echo(f"{out} holds {out.stat().st_size / MB:,.0f} MB. On the other machine, run:")
    click.echo(f"  tfwizard import-bundle {out.name}")


def _broker(context: RunContext) -> None:
    """So that `tfwizard up` starts there too."""
    if sys.platform != "win32":
        conda.program("valkey-server", "valkey-server", context)
