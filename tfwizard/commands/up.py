import os

import click

from builds.core.errors import BadInput


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 serves colleagues.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True)
@click.option("--no-worker", is_flag=True, help="Leave the builds to workers that join.")
def command(host: str, port: int, no_worker: bool) -> None:
    """Start the whole service on this machine, and print a sign-in link."""
    if os.name == "nt":
        raise BadInput(
            "needs-posix",
            "The server does not run on Windows.",
            "Run it under WSL or on another machine, and join it with `tfwizard worker`.",
        )
    from tfwizard.launcher import startup

    startup.allow_own_addresses(host)
    startup.set_up_django()

    from tfwizard.launcher import one_machine

    with startup.sole_server(), startup.listen(host, port) as listener:
        startup.migrate()
        one_machine.run(listener, with_worker=not no_worker)
