"""The ASGI app around Django: static files, limits on requests, and the long responses."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

from django.conf import settings
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from builds.core import full_disk
from builds.core.liveness import note_alive
from builds.logs import listener
from builds.logs.follow import hub
from builds.queueing import sweep
from builds.web import handoff
from tfwizard.serving import request_limits
from tfwizard.serving.sendfile import offer_pathsend

# Each request in Django takes a thread and a database connection. PostgreSQL allows 100.
CONCURRENT_VIEWS = 32
OWN_HEADERS = (b"content-length", b"content-type", handoff.MARKER.lower().encode())


class Gateway:
    def __init__(self, django: Callable[[Any, Any, Any], Awaitable[None]]) -> None:
        self.django = django
        self.views = asyncio.Semaphore(CONCURRENT_VIEWS)
        self.static = StaticFiles(
            directory=settings.STATICFILES_DIRS[0], packages=[("django_htmx", "static")]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["path"].startswith(settings.STATIC_URL):
            await self._send_static(scope, receive, send)
        else:
            try:
                await self._respond(scope, await request_limits.guard(scope, receive), send)
            except request_limits.Refused as refusal:
                await refusal.response(scope, receive, send)
            except OSError as error:  # Django writes a large body to disk before any view runs
                if not full_disk.caused(error):
                    raise
                await JSONResponse(full_disk.FULL.as_data(), 507)(scope, receive, send)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        chores = (listener.listen(hub), listener.poll(hub), _stay_noted_alive())
        tasks = [asyncio.create_task(chore) for chore in chores]
        await send({"type": "lifespan.startup.complete"})
        await receive()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=1)
        await send({"type": "lifespan.shutdown.complete"})

    async def _send_static(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            name = scope["path"].removeprefix(settings.STATIC_URL)
            response = await self.static.get_response(name, scope)
        except HTTPException as error:
            response = PlainTextResponse(error.detail, error.status_code)
        # File names carry no version, so a browser must ask whether its copy is current.
        response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
        await response(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        slot, held = handoff.Slot(), list[Message]()

        async def send_unless_handed_off(message: Message) -> None:
            if held or (slot.response and handoff.MARKER in _headers(message)):
                held.append(message)
            else:
                await send(message)

        token = handoff.slot.set(slot)
        try:
            await self._call_django(scope, receive, send_unless_handed_off)
        finally:
            handoff.slot.reset(token)
        if held and slot.response:
            slot.response.raw_headers += [
                header for header in _headers(held[0]).raw if header[0] not in OWN_HEADERS
            ]
            scope, send_paths_too = offer_pathsend(scope, send)
            await slot.response(scope, receive, send_paths_too)

    async def _call_django(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with AsyncExitStack() as stack:

            async def receive_then_queue() -> Message:
                """A turn starts with the body's end, so slow uploads keep nobody waiting."""
                message = await receive()
                if message["type"] == "http.request" and not message.get("more_body"):
                    await stack.enter_async_context(self.views)
                return message

            await self.django(scope, receive_then_queue, send)


def _headers(message: Message) -> Headers:
    return Headers(raw=[(name.lower(), value) for name, value in message.get("headers", ())])


async def _stay_noted_alive() -> None:
    while True:
        note_alive("web")
        await asyncio.sleep(sweep.interval())
