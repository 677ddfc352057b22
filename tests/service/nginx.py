"""nginx, set up with the lines that docs/deployment.md gives."""

import os
import re
import signal
from contextlib import contextmanager

from tests.fixtures.service import Command, eventually
from tests.fixtures.surroundings import NOT_ROOT, is_listening
from tests.service.composed import CHECKOUT

AROUND = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log access.log;
  client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
  uwsgi_temp_path body; scgi_temp_path body;
  SERVER
}
"""


def documented(directive):
    blocks = re.findall(r"(?s)```nginx\n(.*?)```", (CHECKOUT / "docs/deployment.md").read_text())
    (block,) = [block for block in blocks if directive in block]
    return block


@contextmanager
def nginx(folder, server, port):
    (folder / "nginx.conf").write_text(AROUND.replace("SERVER", server))
    argv = [*NOT_ROOT, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    command = Command(argv, {"PATH": f"{os.environ['PATH']}:/usr/sbin"}, folder / "output")
    try:
        eventually(lambda: is_listening(port), 60, lambda: command.output)
        yield
    finally:
        command.stop(signal.SIGTERM)
