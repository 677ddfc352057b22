"""Bounds a request's body, which Django would write to disk in full before any view saw it."""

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

from builds import uploads, wire
from builds.accounts import tokens
from builds.models import Scope as TokenScope

FORM_ALLOWANCE = 2**20


class Refused(Exception):
    def __init__(self, limit: int, whose: str) -> None:
        text = f"This request is larger than the limit of {limit // 2**20} MB {whose}.\n"
        self.response = PlainTextResponse(text, 413, {"Connection": "close"})


async def guard(scope: Scope, receive: Receive) -> Receive:
    """Raises Refused, here if the length is declared, and else from the `receive` returned."""
    small: int = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    size, known = 0, False

    async def admit(length: int) -> None:
        nonlocal known
        if length <= small:
            return
        largest = max(uploads.size_limit(), wire.wheel_limit())
        if length > largest + FORM_ALLOWANCE:
            raise Refused(largest, "for any upload")
        known = known or await asyncio.to_thread(_is_known, scope)
        if not known:
            raise Refused(small, "for those who are not signed in")

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        await admit(size)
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
