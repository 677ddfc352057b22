"""Errors that no view answers itself."""

import sys
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template import loader
from django.views import defaults

from builds.core import full_disk
from builds.core.errors import BadInput

MAX_QUERY = 8000  # what nginx takes in a request's first line


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render(request, "403_csrf.html", {"reason": reason}, status=403)


def server_error(request: HttpRequest) -> HttpResponse:
    if not full_disk.caused(sys.exception()):
        return defaults.server_error(request)
    if "text/html" in request.headers.get("Accept", ""):
        return HttpResponse(loader.render_to_string("507.html"), status=507)
    return JsonResponse(full_disk.FULL.as_data(), status=507)


def limit_addresses(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        if len(request.META.get("QUERY_STRING", "")) <= MAX_QUERY:
            return get_response(request)
        message = f"The address's query is longer than {MAX_QUERY:,} characters."
        return JsonResponse(BadInput("address-too-long", message).as_data(), status=414)

    return middleware
