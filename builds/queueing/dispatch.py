"""Sends each waiting build to an idle worker that fits."""

import json
import logging
from functools import cache, lru_cache

import redis
from celery import Celery
from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from kombu.exceptions import KombuError

from builds import catalog
from builds.connections import broker
from builds.models import Attempt, Build, State, Worker
from builds.models.workers import silence_limit
from builds.queueing import matching

FAIL_FAST = {"max_retries": 0, **broker.TIMEOUTS}
logger = logging.getLogger(__name__)


def dispatch() -> None:
    """May run in several processes at once: a message that is one too many claims nothing."""
    if not settings.BROKER_URL:
        return
    recently_sent = Q(sent_at__gte=timezone.now() - silence_limit() / 8)
    idle = list(
        Worker.objects.online()
        .exclude(pk__in=Attempt.objects.filter(state=State.RUNNING).values("worker"))
        .exclude(pk__in=Build.objects.queued().filter(recently_sent).values("sent_to"))
    )
    platforms = {platform for worker in idle for platform in catalog.targets_of(worker.platform)}
    waiting = Build.objects.queued().filter(platform__in=platforms)
    # With the pk, these are all of a build that its fit depends on and that can change.
    rows = waiting.filter(Q(sent_to=None) | ~recently_sent)
    keys = list(rows.values_list("pk", "digest", "attempt_count", "owner__role"))
    unfit = {worker.pk: _unfit_builds(_signature(worker)) for worker in idle}
    for known in unfit.values():
        known.intersection_update(keys)
    for key in keys:
        candidates = [worker for worker in idle if key not in unfit[worker.pk]]
        if not candidates or not (build := rows.filter(pk=key[0]).first()):
            continue
        able = matching.able_workers(build, candidates)
        for worker in set(candidates) - set(able):
            unfit[worker.pk].add(key)
        suitable = matching.preferred(build, able)
        if not suitable:
            continue
        # One that ignored the last message may have lost its broker.
        worker = min(suitable, key=lambda candidate: candidate.pk == build.sent_to_id)
        if _send(build, worker):
            idle.remove(worker)
        if not idle:
            return


def _signature(worker: Worker) -> str:
    """Stays the same for as long as the checks would say the same of this worker."""
    facts = worker.facts_data
    free = {name: (facts[name] or 0) // 2**30 for name in facts if name.startswith("free_")}
    return json.dumps([worker.pk, str(worker.joined_at), worker.source_roots, facts | free])


@lru_cache(maxsize=1000)
def _unfit_builds(signature: str) -> set[object]:
    """The waiting builds that such a worker cannot take. Checking one takes milliseconds."""
    return set()


def _send(build: Build, worker: Worker) -> bool:
    row = Build.objects.queued().filter(pk=build.pk)
    if not row.filter(sent_at=build.sent_at).update(sent_to=worker, sent_at=timezone.now()):
        return False
    app = _sender(settings.BROKER_URL)
    try:
        with app.connection_for_write(transport_options=FAIL_FAST) as connection:
            app.send_task(broker.BUILD_TASK, (build.pk,), queue=worker.queue, connection=connection)
    except (KombuError, redis.RedisError, OSError) as error:
        logger.warning("%s stays queued, as the broker cannot be reached: %s", build, error)
    return True


@cache
def _sender(url: str) -> Celery:
    return broker.celery_app(url)
