"""Uvicorn, serving tfwizard.asgi on a socket that is already open.

Uvicorn limits neither the time and size of a request's head, nor how long a client may leave a
response unread. It does take a custom event loop, so ours adds those limits to each connection.
"""

import asyncio
import resource
import shutil
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import uvicorn
import uvloop
from django.db import connection
from starlette.types import ASGIApp, Receive, Scope, Send

from builds.core.folders import data_folder

KEEP_ALIVE_SECONDS = 75
HEAD_SECONDS = 30
MAX_HEAD_BYTES = 2**20
UNREAD_SECONDS = 600

_connections: dict[object, "LimitedConnection"] = {}  # by the addresses of client and server


class LimitedConnection(asyncio.Protocol):
    """Stands between a client and the server's HTTP protocol, and passes everything on."""

    def __init__(self, http: asyncio.Protocol) -> None:
        self._http = http
        self._requests = self._head_bytes = 0
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        ends = ("peername", "sockname")
        self._addresses = tuple((transport.get_extra_info(end) or ())[:2] for end in ends)
        _connections[self._addresses] = self
        self._await_head(HEAD_SECONDS)
        self._http.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if not self._requests and self._head_bytes > MAX_HEAD_BYTES:
            self._reject("431 Request Header Fields Too Large")
            return
        self._head_bytes += len(data)
        self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._start_timer("unread", UNREAD_SECONDS, self._transport.abort)
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._timers["unread"].cancel()
        self._http.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in self._timers.values():
            timer.cancel()
        _connections.pop(self._addresses, None)
        self._http.connection_lost(exc)

    def request_started(self) -> None:
        self._requests += 1
        self._timers["head"].cancel()

    def request_ended(self) -> None:
        self._requests -= 1  # the next may have started while Django tidied up after this one
        if not self._requests and not self._transport.is_closing():
            self._await_head(KEEP_ALIVE_SECONDS + HEAD_SECONDS)

    def _await_head(self, seconds: float) -> None:
        self._head_bytes = 0
        self._start_timer("head", seconds, lambda: self._reject("408 Request Timeout"))

    def _start_timer(self, name: str, seconds: float, action: Callable[[], None]) -> None:
        self._timers[name] = asyncio.get_running_loop().call_later(seconds, action)

    def _reject(self, status: str) -> None:
        if not self._transport.is_closing():
            head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
            self._transport.write(head.encode())
            self._transport.close()


class LimitingLoop(uvloop.Loop):
    async def create_server(self, protocol_factory: Any, *args: Any, **kwargs: Any) -> Any:
        return await super().create_server(
            lambda: LimitedConnection(protocol_factory()), *args, **kwargs
        )


def create_server(application: ASGIApp) -> uvicorn.Server:
    async def counting_requests(scope: Scope, receive: Receive, send: Send) -> None:
        limited = _connections.get((scope.get("client"), scope.get("server")))
        if limited is None:
            return await application(scope, receive, send)
        limited.request_started()
        try:
            return await application(scope, receive, send)
        finally:
            limited.request_ended()

    config = uvicorn.Config(
        counting_requests,
        loop=f"{__name__}:LimitingLoop",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,  # addresses may hold sign-in links
        proxy_headers=False,  # builds.accounts.proxy decides which to believe
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


def serve(listener: socket.socket) -> None:
    from tfwizard.asgi import application

    # An upload passes through a temporary file, and may be far larger than /tmp.
    temporary = data_folder() / "tmp"
    shutil.rmtree(temporary, ignore_errors=True)
    temporary.mkdir(exist_ok=True)
    tempfile.tempdir = str(temporary)
    # SQLite's shared memory is a file. Kept open, it need not be made again on a full disk.
    if connection.vendor == "sqlite":
        connection.introspection.table_names()
    # Each viewer is an open file, and the usual soft limit is 1,024.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    create_server(application).run([listener])
