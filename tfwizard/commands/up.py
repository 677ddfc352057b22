import os

import click

from builds.core.errors import BadInput


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 serves colleagues.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True)
@click.option("--no-worker", is_flag=True, help="Leave the builds to workers that join.")
@click.option("--reload", is_flag=True, help="For development: restart when the source changes.")
def command(host: str, port: int, no_worker: bool, reload: bool) -> None:
    """Start the whole service on this machine, and print a sign-in link."""
    if os.name == "nt":
        raise BadInput(
            "needs-posix",
            "The server does not run on Windows.",
            "Run it under WSL or on another machine, and join it with `tfwizard worker`.",
        )
    from tfwizard.launcher import startup

    with startup.server_socket(host, port) as listener:
        from tfwizard.launcher import supervisor  # only once Django is set up

        supervisor.run(listener, with_worker=not no_worker, reload=reload)
