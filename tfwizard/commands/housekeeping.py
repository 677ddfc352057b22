import signal

import click

from builds import broker
from builds.environment import setting


@click.command()
def command() -> None:
    """Run only the sweep, notifications and retention, as docker-compose.yml does."""
    from tfwizard import startup

    broker.checked(setting("BROKER_URL"))
    startup.set_up_django()

    from builds import housekeeping

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        housekeeping.run_for_ever()
    except KeyboardInterrupt:
        return
