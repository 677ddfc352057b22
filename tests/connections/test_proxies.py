"""The proxy variables work as they do for curl, in every client."""

import socket
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from builds.core.errors import BadInput, BuildFailure
from builds.worker.fetching import downloads
from builds.worker.remote.client import ServerClient
from builds.worker.run_context import RunContext
from tests.fixtures.networks import ACCOUNT
from tfwizard.client import api

pytestmark = pytest.mark.usefixtures("new_machine")


def get(url):
    return downloads.read_text(url, RunContext(), registry=True)


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(
    ("scheme", "version", "host"),
    [
        ("socks5", 5, "src.invalid"),
        ("socks5h", 5, "src.invalid"),
        ("socks", 5, "src.invalid"),
        ("socks", 4, "127.0.0.1"),
        ("socks4", 4, "127.0.0.1"),
        ("socks4a", 4, "src.invalid"),
    ],
)
def test_a_download_goes_through_a_socks_proxy(company, monkeypatch, scheme, version, host, tls):
    company.publish("file", b"content" * 100_000)
    web, socks = company.web(tls=tls), company.socks(version=version)
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{socks.port}/")
    monkeypatch.setenv("TFWIZARD_CA_BUNDLE", str(company.authority))
    assert get(f"http{'s' if tls else ''}://{host}:{web.port}/file") == "content" * 100_000
    assert socks.asked == [f"{host}:{web.port}"]


def test_a_socks_proxys_password_is_sent_and_never_shown(company, monkeypatch):
    company.publish("file", b"content")
    web, socks = company.web(), company.socks(password=True)
    monkeypatch.setenv("ALL_PROXY", f"socks5://{ACCOUNT}@127.0.0.1:{socks.port}")
    assert get(f"{web.url}/file") == "content"
    monkeypatch.setenv("ALL_PROXY", f"socks5://team:mistyped@127.0.0.1:{socks.port}")
    with pytest.raises(BuildFailure, match="SOCKS proxy") as failure:
        get(f"{web.url}/file")
    assert "mistyped" not in str(failure.value)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
@pytest.mark.parametrize(
    "no_proxy",
    [
        "[::1]", "fd00::/8", "::1,127.0.0.1", "fd00::/8, 127.0.0.0/8", "10.0.0.0/8", "*",
        ".localhost", "LOCALHOST,[::1]", "host", "example.org, localhost", "0.0.1", "",
    ],
)  # fmt: skip
def test_the_proxy_is_skipped_when_curl_skips_it(company, monkeypatch, no_proxy, host):
    company.publish("file", b"content")
    web, proxy = company.web(), company.web()
    monkeypatch.setenv("http_proxy", proxy.url.removeprefix("http://"))
    monkeypatch.setenv("no_proxy", no_proxy)
    url = f"http://{host}:{web.port}/file"
    assert subprocess.check_output(["curl", "-q", "--silent", url]) == b"content"
    assert get(url) == "content"
    assert sorted([len(web.asked), len(proxy.asked)]) == [0, 2]


def test_the_proxy_is_chosen_again_after_a_redirect(company, monkeypatch):
    company.publish("file", b"content")
    web, proxy = company.web(), company.web()
    web.redirects["/moved"] = f"http://localhost:{web.port}/file"
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", f"127.0.0.1:{web.port}")
    assert get(f"{web.url}/moved") == "content"
    assert (web.asked, proxy.asked) == (["/moved"], [web.redirects["/moved"]])


@pytest.mark.parametrize("value", ["ftp://127.0.0.1:1", "http://127.0.0.1:port", "socks5://", "["])
def test_a_value_that_is_no_proxy_is_named(company, monkeypatch, value):
    monkeypatch.setenv("all_proxy", value)
    with pytest.raises(BadInput, match="all_proxy"):
        get(company.web().url)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"[]:/.*, @1f", "::1", "fd00::", "/8", "http://", "web"])))
def test_no_list_of_exemptions_raises(pieces):
    from builds.connections import proxies

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("http_proxy", "http://proxy.invalid")
        patch.setenv("no_proxy", "".join(pieces))
        for host in ("web", "::1", "10.0.0.1"):
            assert proxies.proxy_for("http", host, 80) in (None, "http://proxy.invalid")


def as_worker(url, tmp_path):
    ServerClient(url, "token", "key").download("file", tmp_path / "file")


def as_person(url, tmp_path):
    with suppress(BadInput):  # the answer is no server's
        api.ApiClient(url, Console()).call("GET", "/workers")


@pytest.fixture
def server_named(company, monkeypatch):
    """A server that has every name, as Docker's DNS gives it one."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    monkeypatch.setenv("TFWIZARD_TOKEN", "token")
    company.publish("worker/v1/file", b"")
    return company.web()


@pytest.mark.parametrize("call", [as_worker, as_person])
@pytest.mark.parametrize("host", ["web", "localhost", "127.0.0.1"])
def test_a_token_for_a_nearby_server_is_not_shown_to_the_proxy(
    company, server_named, monkeypatch, tmp_path, call, host
):
    proxy = company.web()
    monkeypatch.setenv("http_proxy", proxy.url)
    call(f"http://{host}:{server_named.port}", tmp_path)
    assert (len(server_named.asked), proxy.asked) == (1, [])


@pytest.mark.parametrize("call", [as_worker, as_person])
def test_a_distant_server_is_reached_through_socks(
    company, server_named, monkeypatch, tmp_path, call
):
    socks = company.socks()
    monkeypatch.setenv("all_proxy", f"socks://127.0.0.1:{socks.port}")
    monkeypatch.setenv("no_proxy", "[::1],fd00::/8")
    call(f"http://builds.invalid:{server_named.port}", tmp_path)
    assert (len(server_named.asked), socks.asked) == (1, [f"builds.invalid:{server_named.port}"])
