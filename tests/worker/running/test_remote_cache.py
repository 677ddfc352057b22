"""A remote cache that fails costs time, and a user's own code cannot write to one."""

import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.fixtures.networks import FileHandler, serving
from tests.fixtures.surroundings import free_port
from tests.fixtures.trees import KERNELS, TinyTree

pytestmark = pytest.mark.full


@pytest.fixture
def upstream(tmp_path, served_folder, monkeypatch):
    """A recipe without own code, of which no cache has the kernels."""
    # The service's tests, which CI runs at the same time, pose as 2.22.0.
    tree = TinyTree(tmp_path / "tiny", "2.22.1")
    tree.replace(KERNELS, "=hello", f"={time.time_ns()}")
    monkeypatch.setenv("TFWIZARD_MIRRORS", tree.pose_as_upstream(*served_folder))
    return tree.recipe(source="upstream")


def went_on_without_it(built):
    assert built.outcome.state == "succeeded", built.text
    assert [event.kind for event in built.of_type("recovered")] == ["remote-cache"]


def test_a_grpc_cache_that_is_down_is_left_out(build, upstream, monkeypatch):
    monkeypatch.setenv("TFWIZARD_REMOTE_CACHE", f"grpc://127.0.0.1:{free_port()}")
    went_on_without_it(build(upstream, until="preflight"))


@pytest.mark.timeout(300)
def test_a_cache_that_never_answers_is_left_out(build, upstream, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("TFWIZARD_REMOTE_CACHE", f"http://127.0.0.1:{mute.getsockname()[1]}")
        went_on_without_it(build(upstream, until="preflight"))


@pytest.mark.timeout(600)
def test_a_cache_that_hangs_in_mid_compile_is_left_out(build, upstream, monkeypatch):
    hangs, over = threading.Event(), threading.Event()

    class Hanging(FileHandler):
        def do_GET(self):
            if hangs.is_set():
                over.wait()
            with suppress(OSError):
                self.send_error(404)

    def on_log(recorder):
        if "compile" in recorder.stages and "Analyzed" in recorder.text.split("==> compile")[-1]:
            hangs.set()

    with serving(Hanging) as cache:
        monkeypatch.setenv("TFWIZARD_REMOTE_CACHE", cache.url)
        built = build(upstream, on_log, until="compile")
        over.set()
    assert hangs.is_set()
    went_on_without_it(built)


def test_a_password_goes_by_header_whatever_it_holds(build, upstream, company, monkeypatch):
    cache = company.web(password="up^and^away")
    monkeypatch.setenv("TFWIZARD_REMOTE_CACHE", cache.url_with_password)
    built = build(upstream, until="compile")
    assert built.outcome.state == "succeeded", built.text
    assert "401" not in built.text and any(line.startswith("PUT /ac/") for line in cache.asked)


@pytest.mark.parametrize("has_password", [True, False])
def test_own_code_learns_nothing_that_lets_it_write(
    build, tiny_tree, company, monkeypatch, has_password
):
    cache = company.web()
    address = cache.url_with_password if has_password else cache.url
    monkeypatch.setenv("TFWIZARD_REMOTE_CACHE", address)
    # Reversed, as a user would do to get it past the masking of the log.
    tiny_tree.hook("configure", "(env; cat .bazelrc /tfwizard/work/*.bazelrc || true) | rev")
    seen = build(tiny_tree.recipe(), until="configure").text[::-1]
    assert "cret" not in seen and "Authorization" not in seen
    assert (f":{cache.port}" in seen) == has_password
