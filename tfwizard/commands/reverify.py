import sys
from pathlib import Path

import click

from builds.core.errors import BadInput
from builds.products.verification import FAILED_FOLDER
from builds.worker import terminal


@click.command()
@click.argument("kept", metavar="WHEEL|BUILD")
@click.option("--server", metavar="URL", help="Have this server verify BUILD, with TFWIZARD_TOKEN.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the wheel [default: that of the build; with --server, none].",
)
def command(kept: str, server: str | None, out: Path | None) -> None:
    """Verify a failed build's wheel again, without compiling.

    WHEEL is a file that `tfwizard build` left in its `failed` folder, and it leaves that folder if
    it passes. With --server, give the BUILD's number. Its wheel is published if it passes.
    """
    if out:
        terminal.require_writable(out)
    if server:
        from tfwizard.client.api import reverify_on_server

        if not (kept.isascii() and kept.isdecimal() and len(kept) < 10):
            raise BadInput("bad-build", "With --server, give the number of the build.")
        sys.exit(reverify_on_server(server, int(kept), out))
    wheel = Path(kept).absolute()
    assignment = terminal.read_note(wheel)
    is_apart = wheel.parent.name == FAILED_FOLDER
    out = out or (wheel.parent.parent if is_apart else wheel.parent)
    terminal.require_writable(out)
    reporter = terminal.TerminalReporter(out, {assignment.kept[0].sha256: wheel})
    status = reporter.run(assignment)
    if reporter.delivered and not wheel.samefile(reporter.delivered[0][0]):
        wheel.unlink()
        terminal.note_beside(wheel).unlink()
    elif status == 0:
        terminal.note_beside(wheel).unlink()
    sys.exit(status)
