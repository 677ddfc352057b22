"""Runs a command beside a private HTTPS mirror and proxy, for use in a network of loopback only.

Usage: island.py FOLDER KEY_AND_CERTIFICATE COMMAND...
"""

import functools
import http.server
import ssl
import subprocess
import sys
import threading
from urllib.parse import urlsplit

MIRROR = "https://localhost:8443"
PROXY = "http://127.0.0.1:8080"


class Handler(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(urlsplit(path).path)  # a proxy is sent the whole address

    def log_message(self, *arguments):
        print(f"SERVED on {self.server.server_port}: {self.path}", flush=True)


def main(folder, certificate, *command):
    handler = functools.partial(Handler, directory=folder)
    mirror, proxy = (
        http.server.ThreadingHTTPServer(("127.0.0.1", urlsplit(address).port), handler)
        for address in (MIRROR, PROXY)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    mirror.socket = context.wrap_socket(mirror.socket, server_side=True)
    for server in (mirror, proxy):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
