"""The limits on a connection, through real Uvicorn, with their seconds cut short."""

import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.fixtures.service import eventually
from tfwizard.serving import gateway, webserver

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\n"
LIMIT = 0.5


@pytest.fixture
def disconnected():
    return threading.Event()


@pytest.fixture
def connect(monkeypatch, disconnected):
    async def view(scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        await send({"type": "http.response.start", "status": 200})
        if scope["path"] == "/large":
            await send({"type": "http.response.body", "body": bytes(2**25), "more_body": True})
            await receive()
            disconnected.set()
        await send({"type": "http.response.body", "body": b"done"})

    for name in ("HEAD_SECONDS", "KEEP_ALIVE_SECONDS", "UNREAD_SECONDS"):
        monkeypatch.setattr(webserver, name, LIMIT)
    monkeypatch.setattr(gateway, "BODY_SECONDS", LIMIT)
    listener = socket.create_server(("127.0.0.1", 0))
    address = listener.getsockname()
    server = webserver.create_server(gateway.Gateway(view))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    eventually(lambda: server.started, 30)
    yield lambda: socket.create_connection(address, timeout=20)
    server.should_exit = True
    thread.join()


def trickle(connection, piece):
    """Sends `piece` again and again, until the server answers."""
    connection.settimeout(LIMIT / 10)
    for _ in range(400):
        with suppress(TimeoutError):
            return connection.recv(4096)
        connection.sendall(piece)
    return b"no answer"


@pytest.mark.parametrize(
    ("start", "piece"),
    [(b"", b""), (HEAD, b"X: y\r\n"), (HEAD + b"Content-Length: 1000\r\n\r\n", b"x")],
    ids=["nothing", "head", "body"],
)
def test_a_half_sent_request_is_ended(connect, start, piece):
    with connect() as connection:
        connection.sendall(start)
        assert trickle(connection, piece).startswith(b"HTTP/1.1 408")


def test_the_second_request_of_a_connection_is_limited_too(connect):
    with connect() as connection:
        connection.sendall(HEAD + b"\r\n")
        answer = b""
        while not answer.endswith(b"0\r\n\r\n"):
            answer += connection.recv(4096)
        connection.sendall(HEAD)
        assert trickle(connection, b"X: y\r\n").startswith(b"HTTP/1.1 408")


def test_a_steady_upload_may_take_longer_than_a_head(connect):
    piece = bytes(gateway.BODY_BYTES)
    with connect() as connection:
        connection.sendall(HEAD + f"Content-Length: {20 * len(piece)}\r\n\r\n".encode())
        assert trickle(connection, piece).startswith(b"HTTP/1.1 200")


def test_a_head_that_is_too_large_is_rejected(connect, monkeypatch):
    monkeypatch.setattr(webserver, "HEAD_SECONDS", 60)
    monkeypatch.setattr(webserver, "MAX_HEAD_BYTES", 4000)
    with connect() as connection:
        connection.sendall(HEAD + b"X: ")
        assert trickle(connection, b"y" * 1000).startswith(b"HTTP/1.1 431")


@pytest.mark.parametrize("reads", [False, True])
def test_only_a_client_that_leaves_its_response_unread_is_dropped(connect, disconnected, reads):
    with connect() as connection:
        connection.sendall(b"GET /large HTTP/1.1\r\nHost: localhost\r\n\r\n")
        if reads:
            with connection.makefile("rb") as answer:
                assert len(answer.read(2**25)) == 2**25
            time.sleep(2 * LIMIT)
            assert not disconnected.is_set()
        else:
            assert disconnected.wait(20)
