import signal
from contextlib import suppress

from django.conf import settings
from django.core.management import BaseCommand

from builds.connections import broker
from builds.maintenance import housekeeping


class Command(BaseCommand):
    help = "Run the sweep, notifications and retention until stopped."

    def handle(self, **options: object) -> None:
        broker.checked(settings.BROKER_URL)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            housekeeping.run_for_ever()
