"""The server's management commands. `tfwizard NAME` runs the same as `manage.py NAME`."""

from django.db import OperationalError, connection

from builds.core import full_disk
from builds.core.errors import ServiceError


def require_database() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        if full_disk.caused(error):
            raise full_disk.FULL from error
        raise ServiceError(
            "database-unreachable",
            f"The database cannot be opened: {' '.join(str(error).split())}",
            "Check TFWIZARD_DATABASE_URL, and that the database is running.",
        ) from error
