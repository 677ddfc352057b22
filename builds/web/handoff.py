"""Lets a view authorise a long response, and leave the sending to the outer ASGI app.

Django would hold a thread and a database connection for as long as a response lasts, and would
read a whole file into memory.
"""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from starlette import responses
from starlette.types import Message, Receive, Scope, Send

MARKER = "X-Handed-Off"
PATHSEND = "http.response.pathsend"
CHUNK_BYTES = 128 * 1024  # a stalled download holds two


@dataclass
class Slot:
    response: responses.Response | None = None


slot: ContextVar[Slot | None] = ContextVar("slot", default=None)


class EventStream(responses.StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, events: AsyncGenerator[bytes, None]) -> None:
        super().__init__(events, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
        self.events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await _stream(self.events, receive, send)


class LargeFileResponse(responses.FileResponse):
    """Starlette sends ranges itself. It leaves a whole file to whoever offers ASGI's `pathsend`."""

    chunk_size = 2**20

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_paths_too(message: Message) -> None:
            if message["type"] == PATHSEND:
                await _stream(_chunks(Path(self.path)), receive, send)
            else:
                await send(message)

        await super().__call__({**scope, "extensions": {PATHSEND: {}}}, receive, send_paths_too)


async def _chunks(path: Path) -> AsyncGenerator[bytes, None]:
    """Reads in the event loop, as nginx does. Handing each chunk to a thread is far slower."""
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
            await asyncio.sleep(0)


async def _stream(chunks: AsyncGenerator[bytes, None], receive: Receive, send: Send) -> None:
    """Sends a body until it ends, or the client leaves."""

    async def cancel_on_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        sending.cancel()

    async def send_all() -> None:
        with suppress(OSError):  # the client has left, or the file has been removed
            async with aclosing(chunks):
                async for chunk in chunks:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        watching.cancel()

    async with asyncio.TaskGroup() as tasks:
        sending, watching = tasks.create_task(send_all()), tasks.create_task(cancel_on_disconnect())


def hand_off(response: responses.Response) -> HttpResponse:
    """Headers that the view or a middleware adds to the result are sent too."""
    if (current := slot.get()) is None:
        return HttpResponse("This needs the ASGI server.", status=501, content_type="text/plain")
    current.response = response
    return HttpResponse(headers={MARKER: "1"})


def send_file(
    path: Path, *, filename: str | None = None, content_type: str = "application/octet-stream"
) -> HttpResponseBase:
    """Streams a file, with Range. With a `filename`, browsers save it rather than show it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise Http404("This file is no longer kept.") from None
    if slot.get() is None:  # under WSGI, as in Django's test client
        return FileResponse(
            path.open("rb"),
            as_attachment=bool(filename),
            filename=filename or "",
            content_type=content_type,
        )
    return hand_off(
        LargeFileResponse(path, filename=filename, media_type=content_type, stat_result=status)
    )
