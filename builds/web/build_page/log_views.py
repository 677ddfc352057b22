"""What the log viewer asks for."""

from dataclasses import asdict

from django.http import Http404, HttpRequest, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from builds.accounts.access import role_required
from builds.core.errors import BadInput
from builds.history import explanations
from builds.logs import search as log_search
from builds.logs.lines import PAGE_LINES, open_log
from builds.models import Attempt
from builds.models.accounts import Role
from builds.web.handoff import send_file


def _attempt(pk: int, number: int) -> Attempt:
    attempts = Attempt.objects.defer("plan_data", "locks_data", "samples_data")
    return get_object_or_404(attempts, build=pk, number=number)


def _number(request: HttpRequest, name: str, default: int) -> int:
    text = request.GET.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise BadInput("bad-number", f"{name} must be a whole number.")
    return int(text)


def _refusal(error: BadInput) -> JsonResponse:
    return JsonResponse({"code": error.code, "message": str(error)}, status=400)


@require_safe
@role_required(Role.VIEWER)
def lines(request: HttpRequest, pk: int, number: int) -> JsonResponse:
    try:
        first = max(_number(request, "first", 1), 1)
        count = min(_number(request, "count", PAGE_LINES), PAGE_LINES)
    except BadInput as error:
        return _refusal(error)
    with open_log(_attempt(pk, number).log_path) as log:
        return JsonResponse({"lines": log.lines(first, count), "total": log.line_count})


@require_safe
@role_required(Role.VIEWER)
def search(request: HttpRequest, pk: int, number: int) -> JsonResponse:
    text, backwards = request.GET.get("text", ""), request.GET.get("backwards") == "true"
    try:
        with open_log(_attempt(pk, number).log_path) as log:
            found = log_search.search(log, text, _number(request, "start", 0), backwards=backwards)
    except BadInput as error:
        return _refusal(error)
    return JsonResponse({"found": found and asdict(found)})


@require_safe
@role_required(Role.VIEWER)
def first_error(request: HttpRequest, pk: int, number: int) -> JsonResponse:
    return JsonResponse({"line": explanations.first_error(_attempt(pk, number))})


@require_safe
@role_required(Role.VIEWER)
def raw(request: HttpRequest, pk: int, number: int) -> HttpResponseBase:
    attempt = _attempt(pk, number)
    if not attempt.log_size:
        raise Http404("This attempt has no log.")
    name = f"build-{pk}-attempt-{number}.log"
    return send_file(attempt.log_path, filename=name, content_type="text/plain; charset=utf-8")
