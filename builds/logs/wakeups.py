"""Tells the web processes that there is news. A lost wake-up only delays it by one poll."""

from contextlib import suppress
from functools import cache
from typing import Literal

import redis
from django.conf import settings
from django.db import transaction
from django.utils.crypto import salted_hmac
from redis.backoff import NoBackoff
from redis.retry import Retry

from builds.connections import broker

# Channels span a Redis's numbered databases, which other servers may use.
CHANNEL = f"tfwizard.live.{salted_hmac('live', '').hexdigest()[:16]}"
Kind = Literal["log", "change", "end"]


@cache
def client(url: str) -> redis.Redis:
    # One retry replaces a connection that a restart of the broker has closed.
    retry = Retry(NoBackoff(), 1)
    return redis.Redis.from_url(broker.client_url(url), retry=retry, **broker.TIMEOUTS)


def wake(kind: Kind, build: int) -> None:
    if settings.BROKER_URL:
        transaction.on_commit(lambda: _publish(f"{kind} {build}"))


def _publish(message: str) -> None:
    with suppress(redis.RedisError):
        client(settings.BROKER_URL).publish(CHANNEL, message)
