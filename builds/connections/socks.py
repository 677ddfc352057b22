"""An HTTP proxy on loopback that passes each connection on to a SOCKS proxy.

It holds no password. Its clients send the SOCKS proxy's, so it opens nothing to other accounts.
"""

import base64
import functools
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from python_socks import ProxyError, ProxyType
from python_socks.sync import Proxy

# Desktops write socks:// for version 5, and curl takes it for version 4.
VERSIONS = {
    "socks": (ProxyType.SOCKS5, ProxyType.SOCKS4),
    "socks4": (ProxyType.SOCKS4,),
    "socks4a": (ProxyType.SOCKS4,),
    "socks5": (ProxyType.SOCKS5,),
    "socks5h": (ProxyType.SOCKS5,),
}
DEFAULT_PORT = 1080
CONNECT_SECONDS = 30


@functools.cache
def as_http_proxy(address: str) -> str:
    """The address of an HTTP proxy that leads to this one, for as long as this process lives."""
    bridge = _Bridge(address)
    threading.Thread(target=bridge.serve_forever, args=(60,), name="socks", daemon=True).start()
    account, at, _ = bridge.proxy.netloc.rpartition("@")
    return f"http://{account}{at}127.0.0.1:{bridge.server_port}"


class _Bridge(ThreadingHTTPServer):
    request_queue_size = 128  # Bazel opens many connections at once

    def __init__(self, address: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.proxy = urlsplit(address)

    def connect(self, host: str, port: int, user: str, password: str) -> socket.socket:
        def through(version: ProxyType) -> socket.socket:
            place = (str(self.proxy.hostname), self.proxy.port or DEFAULT_PORT)
            resolves_names = version == ProxyType.SOCKS5 or self.proxy.scheme == "socks4a"
            proxy = Proxy(version, *place, user or None, password or None, rdns=resolves_names)
            return proxy.connect(host, port, CONNECT_SECONDS)

        *earlier, last = VERSIONS[self.proxy.scheme]
        for version in earlier:
            with suppress(ProxyError, OSError):
                return through(version)
        return through(last)


class _Handler(BaseHTTPRequestHandler):
    server: _Bridge
    rbufsize = 0  # what follows the headers must stay in the socket, to be passed on

    def do_CONNECT(self) -> None:
        if upstream := self._open(f"//{self.path}"):
            self.send_response_only(200)
            self.end_headers()
            self._relay(upstream, b"")

    def do_GET(self) -> None:
        if upstream := self._open(self.path):
            path = urlsplit(self.path)._replace(scheme="", netloc="").geturl() or "/"
            lines = [f"{self.command} {path} {self.request_version}", "Connection: close"]
            lines += [
                f"{name}: {value}"
                for name, value in self.headers.items()
                if not name.lower().startswith(("proxy-", "connection"))
            ]
            self._relay(upstream, "\r\n".join([*lines, "", ""]).encode("latin-1"))

    do_HEAD = do_POST = do_PUT = do_GET

    def _open(self, url: str) -> socket.socket | None:
        credentials = self.headers.get("Proxy-Authorization", "").partition(" ")[2]
        if self.server.proxy.username and not credentials:  # Java and git wait to be asked
            self.send_response_only(407)
            self.send_header("Proxy-Authenticate", 'Basic realm="SOCKS"')
            self.send_header("Content-Length", "0")
            self.send_header("Connection", "close")
            self.end_headers()
            return None
        try:
            user, _, password = base64.b64decode(credentials).decode().partition(":")
            target = urlsplit(url)
            return self.server.connect(target.hostname or "", target.port or 80, user, password)
        except (ProxyError, OSError, ValueError) as error:
            self.send_error(502, f"from the SOCKS proxy: {str(error)!a}")
            return None

    def _relay(self, upstream: socket.socket, head: bytes) -> None:
        with upstream, suppress(OSError):
            upstream.settimeout(None)
            upstream.sendall(head)
            threading.Thread(target=_copy, args=(self.connection, upstream), daemon=True).start()
            _copy(upstream, self.connection)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
