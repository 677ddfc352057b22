"""Redis or Valkey, which only delivers: build ids to workers, and wake-ups to viewers."""

import os
import ssl
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from builds.connections import authorities
from builds.core.errors import BadInput, ServiceError
from builds.core.hashing import sha256_of

if TYPE_CHECKING:
    from celery import Celery

BUILD_TASK = "tfwizard.build"
SOCKET_SCHEME = "redis+socket://"
TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 5}


def checked(url: str) -> str:
    if not url.startswith(("redis://", "rediss://", SOCKET_SCHEME)):
        raise BadInput(
            "bad-setting",
            "TFWIZARD_BROKER_URL is not a Redis address." if url else "No broker is set.",
            "Set TFWIZARD_BROKER_URL to redis://:PASSWORD@HOST:PORT/0, the same on the server "
            "and on every worker.",
        )
    return url


def client_url(url: str) -> str:
    """For redis-py, which names a unix socket differently from Celery."""
    if trust := _private_trust(url):
        return f"{url}{'&' if '?' in url else '?'}{urlencode(trust)}"
    return url.replace(SOCKET_SCHEME, "unix://", 1)


def _private_trust(url: str) -> dict[str, str]:
    authority = url.startswith("rediss://") and authorities.private_authority()
    return {"ssl_ca_certs": str(authority)} if authority else {}


def require_reachable(url: str) -> None:
    import redis
    from redis.backoff import ConstantBackoff
    from redis.retry import Retry

    retry = Retry(ConstantBackoff(0.25), 12)  # it may have been started a moment ago
    try:
        with redis.Redis.from_url(client_url(checked(url)), retry=retry, **TIMEOUTS) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        raise ServiceError(
            "broker-unreachable",
            f"The broker cannot be used: {str(error).rstrip('.')}.",
            "Check that it is running, and the address and password in TFWIZARD_BROKER_URL.",
        ) from error


def worker_id(key: str) -> str:
    return sha256_of(key)


def queue_name(worker: str) -> str:
    return f"tfwizard.{worker[:16]}"


def celery_app(url: str) -> "Celery":
    from celery import Celery  # slow to import, and most processes never send

    # They are meant for another program, and Celery lets them overrule any configuration.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        os.environ.pop(name, None)
    app = Celery("tfwizard", broker=checked(url), set_as_current=False, fixups=[])
    app.conf.update(
        # Redis hands a task that is unacknowledged, or only prefetched, to a second worker
        # after an hour. The database tracks running builds instead.
        task_acks_late=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_keepalive": True, "health_check_interval": 25},
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    if url.startswith("rediss://"):  # Celery would accept any certificate
        checks = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
        app.conf.broker_use_ssl = checks | _private_trust(url)
    return app
