"""/healthz and /metrics. Figures are read from the database, so that a restart loses none."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

import redis
from django.conf import settings as django_settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.db.models import Count, F, Min, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from builds.core import full_disk
from builds.core.liveness import last_alive
from builds.core.settings import settings
from builds.logs import wakeups
from builds.logs.follow import hub
from builds.maintenance import retention
from builds.models import Attempt, Build, State, Worker
from builds.web.service.live import readers_only


def _broker_answers() -> bool:
    try:
        url = django_settings.BROKER_URL
        return bool(url and wakeups.client(url).ping())
    except redis.RedisError:
        return False


@login_not_required
@never_cache
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    parts = {"database": True, "broker": _broker_answers()}
    try:
        has_worker = Worker.objects.online().exists()
    except DatabaseError:
        parts["database"] = has_worker = False
    if full_disk.is_full():
        parts["disk"] = False
    if settings().health_needs_worker:
        parts["worker"] = has_worker
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _builds()
        yield from _attempts()
        yield from _workers()
        yield from _server()


@readers_only
@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    return HttpResponse(generate_latest(Figures()), content_type=CONTENT_TYPE_LATEST)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"tfwizard_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"tfwizard_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _builds() -> Iterator[Metric]:
    counts = dict(Build.objects.order_by().values_list("state").annotate(Count("pk")))
    yield _gauges("builds", "Builds by state", "state", dict.fromkeys(State.values, 0) | counts)
    # One with files was queued again to verify them, long after it was created.
    oldest = Build.objects.queued().filter(artifacts=None).aggregate(at=Min("created_at"))["at"]
    waited = (timezone.now() - oldest).total_seconds() if oldest else 0
    yield _gauge("longest_wait_seconds", "Age of the oldest queued build", waited)
    succeeded = Build.objects.filter(state=State.SUCCEEDED)
    # As in Build.duration, the waits between attempts do not count.
    repeated = succeeded.filter(attempt_count__gt=1)
    runs = (succeeded.filter(attempt_count__lte=1), Attempt.objects.filter(build__in=repeated))
    length = Sum(F("finished_at") - F("started_at"))
    took = sum((rows.aggregate(sum=length)["sum"] or timedelta() for rows in runs), timedelta())
    yield SummaryMetricFamily(
        "tfwizard_build_duration_seconds",
        "Time that successful builds took",
        count_value=counts.get(State.SUCCEEDED, 0),
        sum_value=took.total_seconds(),
    )


def _attempts() -> Iterator[Metric]:
    lost = Attempt.objects.filter(state=State.LOST).count()
    yield CounterMetricFamily("tfwizard_attempts_lost", "Attempts that lost their worker", lost)
    sums = Attempt.objects.aggregate(cached=Sum("cache_hits"), executed=Sum("cache_executed"))
    actions = CounterMetricFamily("tfwizard_actions", "Bazel's actions", labels=["result"])
    for result, count in sums.items():
        actions.add_metric([result], count or 0)
    yield actions


def _workers() -> Iterator[Metric]:
    online = dict.fromkeys(Worker.objects.values_list("platform", flat=True), 0)
    online |= Worker.objects.online().order_by().values_list("platform").annotate(Count("pk"))
    yield _gauges("workers_online", "Workers that are online", "platform", online)


def _server() -> Iterator[Metric]:
    disk = retention.disk_use()
    yield _gauges("disk_used_bytes", "The server's data", "kind", disk.by_kind)
    yield _gauge("disk_free_bytes", "Free space in the data folder", disk.free)
    yield _gauge("live_viewers", "Open event streams", sum(list(hub.viewers.values())))
    yield _gauge("last_sweep_timestamp_seconds", "The last sweep", last_alive("housekeeping"))
