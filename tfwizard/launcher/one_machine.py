"""The whole service on one machine: broker, web, housekeeping and a worker."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click
import httpx
import watchfiles
from django.conf import settings as django_settings
from django.db import connection

from builds.connections import broker
from builds.core.folders import data_folder
from builds.core.keys import worker_key
from builds.core.settings import settings
from builds.models import Worker
from tfwizard.launcher import startup
from tfwizard.launcher.private_broker import private_broker
from tfwizard.launcher.supervisor import Child, Supervisor

TFWIZARD = (sys.executable, "-P", "-m", "tfwizard")
SERVER_ONLY = ("TFWIZARD_DATABASE_URL", "TFWIZARD_SECRET_KEY", "TFWIZARD_EMAIL_")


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
