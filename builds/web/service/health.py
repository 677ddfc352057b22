"""Whether the server is ready, for a person or a container's health check."""

import redis
from django.conf import settings as django_settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from builds.core import full_disk
from builds.core.settings import settings
from builds.logs import wakeups
from builds.models import Worker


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
