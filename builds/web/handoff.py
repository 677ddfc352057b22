"""Lets a view authorise a long response, and leave the sending to the outer ASGI app.

Django would hold a thread and a database connection for as long as a response lasts, and would
read a whole file into memory.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from django.http import FileResponse, Http404, HttpResponse, HttpResponseBase
from starlette import responses

MARKER = "X-Handed-Off"


@dataclass
class Slot:
    response: responses.Response | None = None


slot: ContextVar[Slot | None] = ContextVar("slot", default=None)


class LargeFileResponse(responses.FileResponse):
    chunk_size = 2**20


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
