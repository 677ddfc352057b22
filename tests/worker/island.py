"""Runs a command beside a private HTTPS mirror and proxies, in a network of loopback only.

Usage: island.py FOLDER KEY_AND_CERTIFICATE COMMAND...
"""

import functools
import subprocess
import sys
from contextlib import ExitStack

from tests.fixtures.networks import ACCOUNT, FileHandler, SocksHandler, serving

MIRROR = "https://localhost:8443"
PROXY = "http://127.0.0.1:8080"
GUARDED = f"http://{ACCOUNT}@127.0.0.1:8081"
SOCKS = f"socks5://{ACCOUNT}@127.0.0.1:1080"


def main(folder, certificate, *command):
    files = functools.partial(FileHandler, directory=folder)
    with ExitStack() as stack:
        stack.enter_context(serving(SocksHandler, port=1080, password=True))
        mirror = {"port": 8443, "certificate": certificate}
        for options in (mirror, {"port": 8080}, {"port": 8081, "password": True}):
            server = stack.enter_context(serving(files, **options))
            server.note = functools.partial(print, f"SERVED on {server.port}:", flush=True)
        return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
