from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

ADVISORY_LOCK = 0x7466_7701  # any number that nothing else in this database uses


@contextmanager
def submission_lock() -> Iterator[None]:
    """A transaction in which nobody else can queue a build. On SQLite, every one is."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield
