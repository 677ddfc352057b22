"""Keeps the processes of `up` running: broker, web server, housekeeping and a worker."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import click
import httpx
import watchfiles
from django.conf import settings as django_settings
from django.db import connection

from builds.connections import broker
from builds.core.errors import ServiceError
from builds.core.folders import data_folder
from builds.core.keys import worker_key
from builds.core.settings import settings
from builds.models import Worker
from tfwizard.launcher import startup
from tfwizard.launcher.private_broker import private_broker

TFWIZARD = (sys.executable, "-P", "-m", "tfwizard")
SERVER_ONLY = ("TFWIZARD_DATABASE_URL", "TFWIZARD_SECRET_KEY", "TFWIZARD_EMAIL_")
PR_SET_PDEATHSIG = 1
STOP_SECONDS = 40
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 60
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


@dataclass
class Child:
    name: str
    argv: Sequence[str]
    env: Mapping[str, str]
    files: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0
    pause: float = SHORTEST_PAUSE_SECONDS  # between two starts; each early death doubles it

    def start(self) -> None:
        self.started = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches only us and we choose the order.
        self.process = subprocess.Popen(
            self.argv,
            env=self.env,
            pass_fds=self.files,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_end_with_parent,
        )

    def revive(self) -> None:
        lifetime = time.monotonic() - self.started
        if self.process.poll() is None or lifetime < self.pause:
            return
        status = self.process.returncode
        click.echo(f"The {self.name} ended with status {status}. Starting it again.", err=True)
        longer = min(self.pause * 2, LONGEST_PAUSE_SECONDS)
        self.pause = SHORTEST_PAUSE_SECONDS if lifetime > 2 * LONGEST_PAUSE_SECONDS else longer
        self.start()


class Supervisor:
    def __init__(self) -> None:
        self.children: list[Child] = []
        self.stop_requests = 0

    def __enter__(self) -> Self:
        for number in STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._note_stop_request)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop(self.children)

    def _stop(self, children: Sequence[Child]) -> None:
        """Last started, first stopped: the worker hands its build back while the web is up."""
        deadline = time.monotonic() + STOP_SECONDS
        for child in reversed(children):
            child.process.terminate()
            while child.process.poll() is None:
                if time.monotonic() > deadline or self.stop_requests > 2:
                    with suppress(ProcessLookupError):
                        os.killpg(child.process.pid, signal.SIGKILL)
                time.sleep(0.02)

    def _note_stop_request(self, *_: object) -> None:
        self.stop_requests += 1

    def start(self, child: Child) -> None:
        child.start()
        self.children.append(child)

    def wait_until(self, is_ready: Callable[[], bool]) -> bool:
        """False if asked to stop first. A child that ends meanwhile is a failure to start."""
        while not self.stop_requests:
            if is_ready():
                return True
            for child in self.children:
                if child.process.poll() is not None:
                    raise ServiceError(
                        "cannot-start",
                        f"The {child.name} ended with status {child.process.returncode} "
                        "while starting.",
                    )
            time.sleep(0.1)
        return False

    def watch(self, outdated: Iterator[Sequence[Child]]) -> None:
        """Restarts the children that end, and those that `outdated` yields."""
        while not self.stop_requests:
            self._stop(children := next(outdated, ()))
            for child in children:
                click.echo(f"Reloading the {child.name}.")
                child.pause = SHORTEST_PAUSE_SECONDS
                child.start()
            for child in self.children:
                child.revive()
            time.sleep(0.2)


def run(listener: socket.socket, *, with_worker: bool, reload: bool) -> None:
    url = startup.local_url(listener)
    with ExitStack() as stack:
        brokers = []
        if address := settings().broker_url:
            broker.require_reachable(address)
        else:
            argv, address = stack.enter_context(private_broker())
            brokers.append(Child("broker", argv, {}))
        env = {**os.environ, "TFWIZARD_BROKER_URL": address, "TFWIZARD_DATA": str(data_folder())}
        if with_worker:
            env["TFWIZARD_HEALTH_NEEDS_WORKER"] = "1"
        fd = listener.fileno()
        web = Child("web server", [*TFWIZARD, "web", f"--fd={fd}"], env, (fd,))
        ours = [web, Child("housekeeping", [*TFWIZARD, "housekeeping"], env)]
        if with_worker:
            ours.append(_worker(url, env))

        supervisor = stack.enter_context(Supervisor())
        for child in brokers + ours:
            supervisor.start(child)
        with httpx.Client(trust_env=False, timeout=1) as client:
            is_ready = supervisor.wait_until(lambda: _is_healthy(client, url))
        if is_ready:
            click.echo(f"tfwizard is running at {url}, with its data in {data_folder()}.")
            click.echo(f"\nSign in: {startup.admin_link(url)}\n")
            click.echo("The link works once. Press Ctrl-C to stop.")
            connection.close()
            supervisor.watch(_outdated(web, ours) if reload else iter(()))


def _outdated(web: Child, ours: list[Child]) -> Iterator[list[Child]]:
    """The children that each edit concerns. A running build goes on through an edit of a page."""
    pages = [django_settings.ASSETS / name for name in ("templates", "static")]
    code = [django_settings.PACKAGE.with_name(name) for name in ("tfwizard", "builds")]
    for changes in watchfiles.watch(*pages, *code, rust_timeout=100, yield_on_timeout=True):
        if any(set(Path(file).parents).isdisjoint(pages) for _, file in changes):
            yield ours
        else:
            yield [web] if changes else []


def _worker(url: str, env: dict[str, str]) -> Child:
    token_file = data_folder() / "worker-token"
    startup.keep_worker_token(token_file)
    # After a crash, the last run's worker would pass for online until it had been silent a while.
    key = broker.worker_id(worker_key())
    Worker.objects.filter(key=key).update(stopped=True)
    argv = [*TFWIZARD, "worker", f"--server={url}", f"--token-file={token_file}"]
    return Child("worker", argv, {k: v for k, v in env.items() if not k.startswith(SERVER_ONLY)})


def _is_healthy(client: httpx.Client, url: str) -> bool:
    try:
        parts = client.get(f"{url}/healthz").json()
    except (httpx.TransportError, ValueError):
        return False
    return all(is_well for name, is_well in parts.items() if name != "disk")  # downloads still work
