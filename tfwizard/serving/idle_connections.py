"""Ends a connection whose next request does not get as far as the application.

Uvicorn limits neither the time nor the size of a request's head.
"""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tfwizard.serving.request_limits import PATIENCE_SECONDS

KEEP_ALIVE_SECONDS = 75
MAX_HEAD_BYTES = 2**20
ENDS = ("peername", "sockname")
App = Callable[[Scope, Receive, Send], Awaitable[None]]

_by_addresses: dict[object, "Protocol"] = {}


class Protocol(HttpToolsProtocol):
    requests = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wire = transport
        self._ends = tuple((transport.get_extra_info(end) or ())[:2] for end in ENDS)
        self._timer: asyncio.TimerHandle | None = None
        self._head_bytes = 0
        _by_addresses[self._ends] = self
        self.expect_request(PATIENCE_SECONDS)

    def data_received(self, data: bytes) -> None:
        if self._timer and self._head_bytes > MAX_HEAD_BYTES:
            self._refuse("431 Request Header Fields Too Large")
            return
        self._head_bytes += len(data)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.request_arrived()
        _by_addresses.pop(self._ends, None)
        super().connection_lost(exc)

    def expect_request(self, seconds: float) -> None:
        self.request_arrived()
        self._head_bytes = 0
        if not self._wire.is_closing():
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(seconds, self._refuse, "408 Request Timeout")

    def request_arrived(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _refuse(self, status: str) -> None:
        if not self._wire.is_closing():
            head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
            self._wire.write(head.encode())
            self._wire.close()


def watching(app: App) -> App:
    """Tells each connection when the application has a request of its, and when none."""

    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        protocol = _by_addresses.get((scope.get("client"), scope.get("server")))
        if protocol is None:
            return await app(scope, receive, send)
        protocol.request_arrived()
        protocol.requests += 1
        try:
            return await app(scope, receive, send)
        finally:
            protocol.requests -= 1
            if not protocol.requests:  # the next may start while Django tidies up after this one
                protocol.expect_request(KEEP_ALIVE_SECONDS + PATIENCE_SECONDS)

    return watched
