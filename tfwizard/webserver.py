"""Uvicorn, serving tfwizard.asgi on a socket that is already open."""

import resource
import socket
from contextlib import suppress

import uvicorn

from builds.logs.follow import hub


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        hub.close()
        await super().shutdown(sockets)


def serve(listener: socket.socket) -> None:
    from tfwizard.asgi import application

    # Each viewer is an open file, and the usual soft limit is 1,024.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    config = uvicorn.Config(
        application,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,  # addresses may hold sign-in links
        proxy_headers=False,  # builds.accounts.proxy decides which to believe
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    Server(config).run([listener])
