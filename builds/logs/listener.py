"""Feeds the hub: at once from the broker's wake-ups, and from the database when those are lost."""

import asyncio
import logging
from contextlib import suppress

import redis
import redis.asyncio
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from builds.connections import broker
from builds.logs.follow import Hub
from builds.logs.wakeups import CHANNEL
from builds.models.builds import ACTIVE, Build

POLL_SECONDS = 2
logger = logging.getLogger(__name__)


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
