"""Uvicorn, serving tfwizard.asgi on a socket that is already open."""

import resource
import shutil
import socket
import tempfile
from contextlib import suppress

import uvicorn
from django.db import connection

from builds.core.folders import data_folder
from builds.logs.follow import hub


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        hub.close()
        await super().shutdown(sockets)


def serve(listener: socket.socket) -> None:
    from tfwizard.asgi import application
    from tfwizard.serving import idle_connections

    _keep_temporary_files_with_the_data()
    # SQLite's shared memory is a file. Kept open, it need not be made again on a full disk.
    if connection.vendor == "sqlite":
        connection.introspection.table_names()
    # Each viewer is an open file, and the usual soft limit is 1,024.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    config = uvicorn.Config(
        idle_connections.watching(application),
        http=idle_connections.Protocol,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,  # addresses may hold sign-in links
        proxy_headers=False,  # builds.accounts.proxy decides which to believe
        server_header=False,
        timeout_keep_alive=idle_connections.KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=3,
    )
    Server(config).run([listener])


def _keep_temporary_files_with_the_data() -> None:
    """An upload passes through them, and may be far larger than /tmp."""
    folder = data_folder() / "tmp"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    tempfile.tempdir = str(folder)
