"""Authorises the event streams, which builds.logs.follow produces."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET

from builds.accounts import tokens
from builds.logs.follow import hub
from builds.models import Build, Scope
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
