"""What programs watch: a build's events, /healthz, and /metrics as the database has them."""

from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import wraps
from typing import Any

import redis
from django.conf import settings as django_settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.db.models import Count, F, Min, Sum
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_safe
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from builds.accounts import tokens
from builds.core import full_disk
from builds.core.liveness import last_alive
from builds.core.settings import settings
from builds.logs import wakeups
from builds.logs.follow import hub
from builds.maintenance import retention
from builds.models import Attempt, Build, Scope, State, Worker
from builds.models.builds import log_path
from builds.web.handoff import EventStream, hand_off


def readers_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """A session or a token. Programs read these, so a refusal is not a sign-in page."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.user.is_authenticated or tokens.from_request(request, Scope.READ):
            return view(request, **arguments)
        return HttpResponse(
            "Sign in, or send a token that may read.\n",
            status=401,
            content_type="text/plain",
            headers={"WWW-Authenticate": "Bearer"},
        )

    return login_not_required(guarded)


@readers_only
@require_GET
def follow(request: HttpRequest, pk: int) -> HttpResponse:
    build = get_object_or_404(Build.objects.only("state"), pk=pk)
    attempt = request.GET.get("attempt", "0")
    offset = request.headers.get("Last-Event-ID") or request.GET.get("offset", "0")
    if not all(text.isdecimal() and len(text) <= 12 for text in (attempt, offset)):
        return HttpResponseBadRequest("`attempt` and `offset` are whole numbers.", "text/plain")
    log = log_path(pk, int(attempt)) if int(attempt) else None
    return hand_off(EventStream(hub.follow(pk, log, int(offset), ended=not build.is_active)))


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
