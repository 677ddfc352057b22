import signal

import click

from builds.connections import broker
from builds.core.settings import settings


@click.command()
def command() -> None:
    """Run only the sweep, notifications and retention, as docker-compose.yml does."""
    from tfwizard.launcher import startup

    broker.checked(settings().broker_url)
    startup.set_up_django()

    from builds.maintenance import housekeeping

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        housekeeping.run_for_ever()
    except KeyboardInterrupt:
        return
