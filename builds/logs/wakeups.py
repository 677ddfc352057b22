"""Tells the web processes that a build has changed, through the broker.

They also poll the database, so a lost wake-up only delays the viewers.
"""

import asyncio
import logging
from contextlib import suppress
from functools import cache
from typing import Literal

import redis
import redis.asyncio
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.utils.crypto import salted_hmac
from redis.backoff import NoBackoff
from redis.retry import Retry

from builds.connections import broker
from builds.logs.follow import Hub
from builds.models.builds import ACTIVE, Build

# Channels span a Redis's numbered databases, which other servers may use.
CHANNEL = f"tfwizard.live.{salted_hmac('live', '').hexdigest()[:16]}"
POLL_SECONDS = 2
Kind = Literal["log", "change", "end"]
logger = logging.getLogger(__name__)


@cache
def client(url: str) -> redis.Redis:
    # One retry replaces a connection that a restart of the broker has closed.
    retry = Retry(NoBackoff(), 1)
    return redis.Redis.from_url(broker.client_url(url), retry=retry, **broker.TIMEOUTS)


def wake(kind: Kind, build: int) -> None:
    def publish() -> None:
        with suppress(redis.RedisError):
            client(settings.BROKER_URL).publish(CHANNEL, f"{kind} {build}")

    if settings.BROKER_URL:
        transaction.on_commit(publish)


async def listen(hub: Hub) -> None:
    while settings.BROKER_URL:
        client = redis.asyncio.Redis.from_url(
            broker.client_url(settings.BROKER_URL), health_check_interval=25, **broker.TIMEOUTS
        )
        with suppress(redis.RedisError, OSError):
            async with client, client.pubsub(ignore_subscribe_messages=True) as subscription:
                await subscription.subscribe(CHANNEL)
                while True:
                    if message := await subscription.get_message(timeout=4):
                        kind, _, build = message["data"].decode().partition(" ")
                        hub.notify(kind, int(build))
        await asyncio.sleep(1)


async def poll(hub: Hub) -> None:
    known: dict[int, tuple[object, ...]] = {}
    while True:
        await asyncio.sleep(POLL_SECONDS)
        if not hub.feeds:
            continue
        watched = set(hub.feeds)
        try:
            active = await asyncio.to_thread(_active_builds)
        except DatabaseError as error:
            logger.info("Live pages cannot read the database: %s", error)
            active, watched = known, set()
        for build in watched - active.keys():
            hub.notify("end", build)
        for build in watched & active.keys():
            if known.get(build) != active[build]:
                hub.notify("change", build)
        known = active
        for feed in hub.feeds.values():
            feed.wake()


def _active_builds() -> dict[int, tuple[object, ...]]:
    columns = ("pk", "state", "cancel_requested", "attempt_count", "attempts__events_received")
    try:
        rows = Build.objects.filter(state__in=ACTIVE).order_by("attempts__number")
        return {row[0]: row for row in rows.values_list(*columns)}
    finally:
        connection.close()
