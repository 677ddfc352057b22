"""ASGI's `pathsend` extension for Uvicorn, which lacks it. The kernel then copies the file."""

import asyncio
import os
import select
import socket
import sys
from pathlib import Path
from typing import BinaryIO

from starlette.types import Message, Scope, Send
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

PATHSEND = "http.response.pathsend"
TURN_BYTES = 32 * 2**20  # of one download, before its thread is given back
STALL_SECONDS = 600


def offer_pathsend(scope: Scope, send: Send) -> tuple[Scope, Send]:
    """Relies on Uvicorn's insides. Where they differ, nothing is offered and files go in chunks."""
    cycle = getattr(send, "__self__", None)
    if not (
        sys.platform == "linux"
        and isinstance(cycle, RequestResponseCycle)
        and hasattr(cycle, "expected_content_length")
        and cycle.transport.get_extra_info("sslcontext") is None
    ):
        return scope, send

    async def send_paths_too(message: Message) -> None:
        if message["type"] == PATHSEND:
            try:
                await _send(Path(message["path"]), cycle.expected_content_length, cycle.transport)
            except OSError:  # the client has left or stalled, or the file has been removed
                cycle.transport.abort()
            cycle.expected_content_length = 0
            message = {"type": "http.response.body"}
        await send(message)

    return {**scope, "extensions": {PATHSEND: {}}}, send_paths_too


async def _send(path: Path, size: int, transport: asyncio.Transport) -> None:
    async with asyncio.timeout(STALL_SECONDS):
        while not transport.is_closing() and transport.get_write_buffer_size():  # the headers
            await asyncio.sleep(0.01)
    if transport.is_closing():
        return
    # A copy of the descriptor, which the loop can watch and the transport cannot close.
    descriptor = os.dup(transport.get_extra_info("socket").fileno())
    with socket.socket(fileno=descriptor) as connection, path.open("rb") as file:
        offset = 0
        while offset < size:
            await _writable(descriptor)
            end = min(size, offset + TURN_BYTES)
            offset = await asyncio.to_thread(_copy, file, connection, offset, end)


async def _writable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_writer(descriptor, ready.set)
    try:
        await asyncio.wait_for(ready.wait(), STALL_SECONDS)
    finally:
        loop.remove_writer(descriptor)


def _copy(file: BinaryIO, connection: socket.socket, offset: int, end: int) -> int:
    """In a thread, as the disk may be slow. It does not wait long for a slow client."""
    room = select.poll()
    room.register(connection, select.POLLOUT)
    while offset < end and room.poll(2):
        try:
            sent = os.sendfile(connection.fileno(), file.fileno(), offset, end - offset)
        except BlockingIOError:
            break
        if not sent:
            raise OSError("The file has shrunk.")
        offset += sent
    return offset
