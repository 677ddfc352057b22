"""The ASGI app around Django: static files, limits on request bodies, and the long responses."""

import asyncio
import io
import re
import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from types import FrameType
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.asgi import ASGIRequest
from django.db import connection
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from builds.accounts import tokens
from builds.core import full_disk
from builds.core.liveness import note_alive
from builds.core.settings import MB
from builds.logs import wakeups
from builds.logs.follow import hub
from builds.models import Scope as TokenScope
from builds.protocol import messages
from builds.queueing import attempts, uploads
from builds.web import handoff

# Each request in Django takes a thread and a database connection. PostgreSQL allows 100.
CONCURRENT_VIEWS = 32
OWN_HEADERS = (b"content-length", b"content-type", handoff.MARKER.lower().encode())
STATIC_PATH = re.compile(r"/static/([0-9a-f]{12}/)?(?P<name>.*)")
FORM_ALLOWANCE = MB
BODY_BYTES, BODY_SECONDS = 4096, 30  # the slowest that a body may arrive


class Gateway:
    def __init__(self, django: Callable[[Any, Any, Any], Awaitable[None]]) -> None:
        self.django = django
        self.views = asyncio.Semaphore(CONCURRENT_VIEWS)
        self.static = StaticFiles(
            directory=settings.STATICFILES_DIRS[0], packages=[("django_htmx", "static")]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await _lifespan(receive, send)
        try:
            if static := STATIC_PATH.fullmatch(scope["path"]):
                await self._send_static(static["name"], scope, receive, send)
            else:
                await self._respond(scope, await _limit_body(scope, receive), send)
        except HTTPException as error:
            text, headers = f"{error.detail}\n", {"Connection": "close"}
            await PlainTextResponse(text, error.status_code, headers)(scope, receive, send)
        except OSError as error:  # Django writes a large body to disk before any view runs
            if not full_disk.caused(error):
                raise
            await JSONResponse(full_disk.FULL.as_data(), 507)(scope, receive, send)

    async def _send_static(self, name: str, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.static.get_response(name, scope)
        # A page that was opened before an upgrade asks with an older hash.
        is_current = scope["path"].startswith(settings.STATIC_URL)
        caching = "public, max-age=31536000, immutable" if is_current else "no-cache"
        response.headers.update({"Cache-Control": caching, "X-Content-Type-Options": "nosniff"})
        await response(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        slot, held = handoff.Slot(), list[Message]()

        async def receive_then_queue() -> Message:
            """A request queues once its body has ended, so slow uploads keep nobody waiting."""
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                await stack.enter_async_context(self.views)
            return message

        async def send_unless_handed_off(message: Message) -> None:
            if held or (slot.response and handoff.MARKER in _headers(message)):
                held.append(message)
            else:
                await send(message)

        async with AsyncExitStack() as stack:
            stack.callback(handoff.slot.reset, handoff.slot.set(slot))
            await self.django(scope, receive_then_queue, send_unless_handed_off)
        if held and slot.response:
            slot.response.raw_headers += [
                header for header in _headers(held[0]).raw if header[0] not in OWN_HEADERS
            ]
            await slot.response(scope, receive, send)


def _headers(message: Message) -> Headers:
    return Headers(raw=[(name.lower(), value) for name, value in message.get("headers", ())])


async def _lifespan(receive: Receive, send: Send) -> None:
    await receive()
    if threading.current_thread() is threading.main_thread():
        _end_streams_on(signal.SIGINT)
        _end_streams_on(signal.SIGTERM)
    loops = (wakeups.listen(hub), wakeups.poll(hub), _keep_noting_alive())
    tasks = [asyncio.create_task(loop) for loop in loops]
    await send({"type": "lifespan.startup.complete"})
    await receive()
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=1)
    await send({"type": "lifespan.shutdown.complete"})


def _end_streams_on(number: signal.Signals) -> None:
    """An ASGI app hears of a shutdown only after its responses have ended, and streams do not."""
    loop, servers_handler = asyncio.get_running_loop(), signal.getsignal(number)

    def handler(number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(hub.close)
        if callable(servers_handler):
            servers_handler(number, frame)

    signal.signal(number, handler)


async def _keep_noting_alive() -> None:
    while True:
        note_alive("web")
        await asyncio.sleep(attempts.sweep_interval())


async def _limit_body(scope: Scope, receive: Receive) -> Receive:
    """Bounds a body in size and time, as Django takes all of it before any view runs."""
    small: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    size, is_signed_in = 0, False
    now = asyncio.get_running_loop().time
    deadline: float | None = now() + BODY_SECONDS

    async def admit(length: int) -> None:
        nonlocal is_signed_in
        if length <= small:
            return
        largest = max(uploads.size_limit(), messages.wheel_limit())
        if length > largest + FORM_ALLOWANCE:
            raise _too_large(largest, "for any upload")
        is_signed_in = is_signed_in or await asyncio.to_thread(_is_signed_in, scope)
        if not is_signed_in:
            raise _too_large(small, "for those who are not signed in")

    async def counting() -> Message:
        nonlocal size, deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "The body of this request arrived too slowly.") from None
        before, size = size, size + len(message.get("body", b""))
        await admit(size)
        if not message.get("more_body"):
            deadline = None  # only the client's disconnect can follow
        elif size // BODY_BYTES > before // BODY_BYTES:
            deadline = now() + BODY_SECONDS
        return message

    await admit(int(Headers(scope=scope).get("content-length", 0)))
    return counting


def _too_large(limit: int, whose: str) -> HTTPException:
    return HTTPException(413, f"This request is larger than the limit of {limit // MB} MB {whose}.")


def _is_signed_in(scope: Scope) -> bool:
    request = ASGIRequest(scope, io.BytesIO())
    request.session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    try:
        token = tokens.from_request(request, TokenScope.READ)
        return bool(token) or get_user(request).is_authenticated
    finally:
        connection.close()
