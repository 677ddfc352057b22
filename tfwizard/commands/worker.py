import os
import warnings

import click

from builds.core.settings import settings


@click.command()
@click.option("--server", metavar="URL", help="The server's address, or TFWIZARD_SERVER_URL.")
@click.option("--name", help="Its name on the dashboard.  [default: the host's name]")
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False),
    help="Holds the worker token, in place of TFWIZARD_TOKEN.",
)
def command(server: str | None, name: str | None, token_file: str | None) -> None:
    """Join a server and run its builds.

    Needs TFWIZARD_TOKEN (a worker token) and TFWIZARD_BROKER_URL (the server's Redis).
    """
    given = {"SERVER_URL": server, "WORKER_NAME": name, "TOKEN_FILE": token_file}
    os.environ.update({f"TFWIZARD_{key}": value for key, value in given.items() if value})
    # Celery's objection to root concerns pickled messages. Ours are JSON, and hold one number.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    warnings.filterwarnings("ignore", module="celery.platforms")

    from tfwizard.celery import app

    app.Worker(
        loglevel="INFO" if settings().verbose else "WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
