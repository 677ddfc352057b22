"""Live logs, downloads and the limits on requests, through the real web process."""

import json
import os
import socket

import httpx
import pytest

from tests.fixtures.by_hand import SOUND_RECIPE, ByHand
from tests.fixtures.service import Service, eventually

MB = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("streams") / "data"
    service = Service(data, "--no-worker", UPLOAD_LIMIT_MB=20, WHEEL_LIMIT_MB=100).start()
    with service.client() as service.http:
        yield service
    service.stop()


@pytest.fixture
def build(server):
    """A worker in the middle of the build `pk`."""

    def send(method, path, body, headers):
        return server.http.request(method, path, content=body, headers=headers)

    worker = ByHand(send, server.token("worker"))
    worker.announce()
    worker.pk = server.submit(SOUND_RECIPE)
    worker.stream = f"/live/builds/{worker.pk}?attempt=1"
    eventually(lambda: worker.claim(worker.pk).is_success)
    yield worker
    worker.finish("cancelled")


def events(response):
    event = {}
    for line in response.iter_lines():
        if line:
            event.update([line.partition(": ")[::2]])
        elif event.get("event") in ("log", "end"):
            yield event["event"], event.get("id"), json.loads(event["data"]).get("text")
        if not line:
            event = {}


def figure(server, name):
    lines = server.http.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"tfwizard_{name} "))


def open_request(server, request_line, *headers):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    lines = [f"{request_line} HTTP/1.1", "Host: localhost", *headers, "", ""]
    connection.sendall("\r\n".join(lines).encode())
    return connection


def signed(server):
    return f"Authorization: {server.http.headers['Authorization']}"


def test_a_stream_resumes_with_no_gap_or_repeat(server, build):
    log = "<b>one</b>\n\ndata: two €\n".encode()
    with server.http.stream("GET", build.stream) as response:
        build.log(0, log[:-2])  # ends inside the euro sign
        _, last_id, before = next(events(response))
    build.log(0, log)
    with server.http.stream("GET", build.stream, headers={"Last-Event-ID": last_id}) as response:
        received = events(response)
        assert next(received) == ("log", str(len(log)), "€\n")
        build.finish()
        assert list(received) == [("end", None, None)]
    assert f"{before}€\n" == log.decode()


def test_a_stream_needs_a_reader_and_a_sound_offset(server, build):
    assert server.http.get(build.stream, headers={"Authorization": ""}).status_code == 401
    assert server.http.get(f"{build.stream}&offset=-1").status_code == 400
    assert server.http.get("/live/builds/987654").status_code == 404


def test_viewers_that_stall_or_vanish_cost_little(server, build):
    web = server.child("web")
    piece = os.urandom(MB).hex().encode()
    for offset in range(0, 8 * MB, len(piece)):  # the buffers of an upload are in the baseline
        build.log(offset, piece)
    memory, threads = web.memory_info().rss, web.num_threads()
    stalled = [open_request(server, f"GET {build.stream}", signed(server)) for _ in range(50)]
    eventually(lambda: figure(server, "live_viewers") == 50)
    for offset in range(8 * MB, 40 * MB, len(piece)):
        build.log(offset, piece)
    with server.http.stream("GET", f"{build.stream}&offset={40 * MB - 4}") as response:
        assert next(events(response))[2] == piece[-4:].decode()
    assert web.memory_info().rss - memory < 60 * MB  # where the 50 have 2,000 MB to come
    eventually(lambda: web.num_threads() < threads + 10)
    for connection in stalled:
        connection.close()
    eventually(lambda: figure(server, "live_viewers") == 0)


def test_a_download_streams_and_takes_a_range(server, build):
    content = os.urandom(MB) * 80
    assert build.finish("succeeded", build.upload(content)).is_success
    url = server.django("Artifact.objects.get(build=pk).download_url", pk=build.pk)
    web, received = server.child("web"), bytearray()
    memory = peak = web.memory_info().rss
    with server.http.stream("GET", url) as response:
        for chunk in response.iter_raw(MB):
            received += chunk
            peak = max(peak, web.memory_info().rss)
    assert received == content and peak - memory < 20 * MB
    part = server.http.get(url, headers={"Range": "bytes=70000000-70000099"})
    assert (part.status_code, part.content) == (206, content[70_000_000:70_000_100])
    assert server.http.get(url, headers={"Range": "bytes=999999999-"}).status_code == 416
    head = server.http.head(url)
    assert (int(head.headers["Content-Length"]), head.content) == (len(content), b"")

    def readers():
        return sum(file.path.endswith("libtiny.a") for file in web.open_files())

    stalled = [open_request(server, f"GET {url}", signed(server)) for _ in range(20)]
    eventually(lambda: readers() == 20)
    assert server.http.get(url).content == content
    assert web.memory_info().rss - memory < 20 * MB
    for connection in stalled:
        connection.close()
    eventually(lambda: readers() == 0)
    assert "Traceback" not in server.command.output


@pytest.mark.parametrize(
    ("is_signed", "megabytes", "limit"), [(False, 17, b"16 MB"), (True, 102, b"100 MB")]
)
def test_a_request_past_its_limit_is_refused_before_its_body(server, is_signed, megabytes, limit):
    headers = [f"Content-Length: {megabytes * MB}", *[signed(server)] * is_signed]
    with open_request(server, "POST /api/v1/builds", *headers) as connection:
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 413") and limit in answer


def test_an_endless_request_is_cut_off(server):
    sent = 0

    def endless():
        nonlocal sent
        while sent < 1000:
            sent += 1
            yield bytes(MB)

    try:
        status = server.http.post("/", content=endless(), headers={"Authorization": ""}).status_code
    except httpx.TransportError:  # the refusal can be lost to the reset that follows it
        status = 413
    assert status == 413 and sent < 100


def test_an_open_stream_ends_cleanly_when_the_server_stops(start_service):
    service = start_service("--no-worker")
    stream = f"/live/builds/{service.submit(SOUND_RECIPE)}"
    with service.client() as http, http.stream("GET", stream) as response:
        assert service.stop() == 0
        assert b"event: change" in response.read()  # a stream that was cut off would raise
    assert "Traceback" not in service.command.output


def test_requests_that_break_off_keep_nobody_waiting(server):
    headers = (signed(server), "Content-Length: 1000000")
    halves = [open_request(server, "POST /api/v1/uploads", *headers) for _ in range(40)]
    for connection in halves:
        connection.sendall(bytes(1000))
    assert server.http.get("/healthz").is_success
    for connection in halves:
        connection.close()
    assert server.http.get("/healthz").is_success
    assert not list(server.data.glob("uploads/*")) and "Traceback" not in server.command.output
