"""The Redis or Valkey that `up` runs for itself, on a unix socket that only its user can open."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from builds.connections import broker
from builds.core.errors import BuildFailure, ServiceError
from builds.core.folders import data_folder
from builds.worker.run_context import RunContext
from builds.worker.tools import conda

# The kernel takes about 100 bytes, and the path must also stand in a URL as it is.
USABLE_SOCKET = re.compile(r"[\w/.-]{1,100}", re.ASCII)


def program() -> str:
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return found
    context = RunContext(log=lambda data: click.echo(data, nl=False))
    try:
        return str(conda.program("valkey-server", "valkey-server", context))
    except BuildFailure as error:
        raise ServiceError(
            error.code,
            f"Neither valkey-server nor redis-server is installed. {error.message}",
            "Install one of them, or set TFWIZARD_BROKER_URL.",
        ) from error


@contextmanager
def private_broker() -> Iterator[tuple[list[str], str]]:
    """The command that starts it, and its address."""
    for parent in (data_folder(), Path(tempfile.gettempdir()), Path("/tmp")):
        if USABLE_SOCKET.fullmatch(f"{parent}/broker-12345678/socket"):
            break
    for stale in data_folder().glob("broker-*"):
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="broker-", dir=parent) as folder:
        socket = f"{folder}/socket"
        # Nothing is saved: the sweep sends waiting builds again from the database.
        options = {"port": "0", "unixsocket": socket, "unixsocketperm": "700", "save": ""}
        options |= {"dir": folder, "logfile": str(data_folder() / "broker.log")}
        argv = [word for name, value in options.items() for word in (f"--{name}", value)]
        yield [program(), *argv], broker.SOCKET_SCHEME + socket
