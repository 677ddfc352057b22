import logging
import os
import socket
import warnings
from pathlib import Path
from urllib.parse import urlsplit

import click

from builds.core.errors import BadInput
from builds.core.folders import private_data_folder
from builds.core.settings import settings


@click.command()
@click.option("--server", required=True, metavar="URL", help="The server's address.")
@click.option("--name", help="Its name on the dashboard.  [default: the host's name]")
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Holds the worker token, in place of TFWIZARD_TOKEN.",
)
def command(server: str, name: str | None, token_file: Path | None) -> None:
    """Join a server and run its builds.

    Needs TFWIZARD_TOKEN (a worker token) and TFWIZARD_BROKER_URL (the server's Redis).
    """
    from builds.worker.remote.service import serve

    token = token_file.read_text(errors="replace").strip() if token_file else settings().token
    if not (token.isascii() and token.isidentifier()):
        raise BadInput(
            "bad-token",
            "That is not a token." if token else "TFWIZARD_TOKEN is not set.",
            "An admin makes a worker token on the server's Tokens page.",
        )
    url = _checked_address(server)
    _set_up_logging()
    try:
        private_data_folder()
        serve(url, token, settings().broker_url, (name or socket.gethostname())[:100])
    except OSError as error:
        raise BadInput(
            "bad-data-folder", f"The worker cannot start: {error}.", "Check TFWIZARD_DATA."
        ) from error


def _checked_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise BadInput("bad-server", f"{url!r} is no server's address.", "Use http://HOST:PORT.")


def _set_up_logging() -> None:
    level = logging.INFO if settings().verbose else logging.WARNING
    logging.basicConfig(level=level, format="{asctime} worker: {message}", style="{")
    logging.getLogger("builds").setLevel(logging.INFO)
    logging.getLogger("httpx").setLevel(logging.WARNING)
    # Celery's objection to root concerns pickled messages. Ours are JSON, and hold one number.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    warnings.filterwarnings("ignore", module="celery.platforms")
