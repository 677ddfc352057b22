import json
import sys

import click

from builds import catalog
from builds.recipes.checks.findings import listed
from builds.worker.fetching import published


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
def command(as_json: bool) -> None:
    """Say whether the package index has releases that the catalog lacks. Exits 1 if it has.

    The index is the one that pip is set to use on this machine.
    """
    on_index = published.releases()
    missing = published.missing_from_catalog(on_index)
    known = catalog.releases()[-1].last
    if as_json:
        said = {"catalog": known, "index": on_index[-1], "missing": missing}
        click.echo(json.dumps(said, indent=2))
    elif missing:
        click.echo(
            f"The catalog is behind the index: it lacks {listed(missing)}, and `latest` means "
            f"{known}.\nUpgrade tfwizard. Until then, a recipe may name such a release in full."
        )
    else:
        click.echo(f"The catalog has every release on the index. `latest` means {known}.")
    sys.exit(1 if missing else 0)
