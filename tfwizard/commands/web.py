import socket
from pathlib import Path

import click

from builds.connections import broker
from builds.core.settings import settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True)
@click.option(
    "--worker-token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep a worker token here, for `tfwizard worker --token-file`.",
)
@click.option("--fd", type=int, hidden=True, help="A socket from `up`, which has set all else up.")
def command(host: str, port: int, worker_token_file: Path | None, fd: int | None) -> None:
    """Run only the web server, as docker-compose.yml does."""
    from tfwizard.launcher import startup
    from tfwizard.serving import webserver

    broker.checked(settings().broker_url)
    if fd is not None:
        startup.set_up_django()
        webserver.serve(socket.socket(fileno=fd))
        return
    with startup.server_socket(host, port) as listener:
        if worker_token_file:
            startup.keep_worker_token(worker_token_file)
        click.echo(f"Sign in: {startup.admin_link(startup.local_url(listener))}")
        webserver.serve(listener)
