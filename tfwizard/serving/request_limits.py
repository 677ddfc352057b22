"""Bounds a request's body in size and time. Django takes all of it before any view runs."""

import asyncio
import io

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.asgi import ASGIRequest
from django.db import connection
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope

from builds.accounts import tokens
from builds.models import Scope as TokenScope
from builds.protocol import messages
from builds.queueing import uploads

FORM_ALLOWANCE = 2**20
PATIENCE_SECONDS = 30  # for the head of a request, and for each LEAST_BYTES of its body
LEAST_BYTES = 4096


class Refused(Exception):
    def __init__(self, status: int, text: str) -> None:
        self.response = PlainTextResponse(f"{text}\n", status, {"Connection": "close"})


def _too_large(limit: int, whose: str) -> Refused:
    return Refused(413, f"This request is larger than the limit of {limit // 2**20} MB {whose}.")


async def guard(scope: Scope, receive: Receive) -> Receive:
    """Raises Refused, here if the length is declared, and else from the `receive` returned."""
    small: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    size, known = 0, False
    now = asyncio.get_running_loop().time
    deadline: float | None = now() + PATIENCE_SECONDS

    async def admit(length: int) -> None:
        nonlocal known
        if length <= small:
            return
        largest = max(uploads.size_limit(), messages.wheel_limit())
        if length > largest + FORM_ALLOWANCE:
            raise _too_large(largest, "for any upload")
        known = known or await asyncio.to_thread(_is_known, scope)
        if not known:
            raise _too_large(small, "for those who are not signed in")

    async def counting() -> Message:
        nonlocal size, deadline
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise Refused(408, "The body of this request arrived too slowly.") from None
        before, size = size, size + len(message.get("body", b""))
        await admit(size)
        if not message.get("more_body"):
            deadline = None  # what follows is only word that the client has gone
        elif size // LEAST_BYTES > before // LEAST_BYTES:
            deadline = now() + PATIENCE_SECONDS
        return message

    await admit(int(Headers(scope=scope).get("content-length", 0)))
    return counting


def _is_known(scope: Scope) -> bool:
    request = ASGIRequest(scope, io.BytesIO())
    request.session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    try:
        token = tokens.from_request(request, TokenScope.READ)
        return bool(token) or get_user(request).is_authenticated
    finally:
        connection.close()
