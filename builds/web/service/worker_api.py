"""All that a worker does on the server. Every request may be repeated without harm."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from pydantic import ValidationError

from builds.accounts import tokens
from builds.connections import broker
from builds.core import full_disk
from builds.core.errors import BadInput
from builds.core.values import Value
from builds.logs.append import append_at
from builds.logs.wakeups import wake
from builds.models import Attempt, Build, Scope, State, Worker
from builds.models.workers import silence_limit
from builds.protocol import messages
from builds.protocol.events import PROTOCOL_FORMAT
from builds.queueing import attempts, deliveries, uploads
from builds.queueing.dispatch import dispatch
from builds.web.handoff import send_file

View = Callable[..., HttpResponseBase]
BULKY = ("plan_data", "locks_data", "samples_data", "build__recipe_data", "build__pinned_locks")
logger = logging.getLogger(__name__)


def _answer(value: Value) -> HttpResponse:
    return HttpResponse(value.model_dump_json(), content_type="application/json")


def _refuse(status: int, code: str, message: str, remedy: str = "") -> HttpResponse:
    return JsonResponse({"code": code, "message": message, "remedy": remedy}, status=status)


def endpoint(method: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            try:
                if not tokens.from_request(request, Scope.WORKER):
                    return _refuse(
                        401,
                        "bad-token",
                        "The server does not accept this token for a worker.",
                        "Ask an admin for a worker token, and set TFWIZARD_TOKEN to it.",
                    )
                return require_http_methods([method])(view)(request, **arguments)
            except attempts.Superseded:
                return _refuse(409, "superseded", "The server has ended this attempt.")
            except deliveries.Damaged as error:
                return _refuse(422, "damaged", f"{error} did not arrive whole.")
            except ValidationError as error:
                first = error.errors()[0]
                return _refuse(400, "bad-message", f"{first['msg']} at {first['loc']}.")
            except BadInput as error:
                return _refuse(400, error.code, error.message, error.remedy)
            except (InterfaceError, OperationalError, OSError) as error:
                if full_disk.caused(error):
                    return JsonResponse(full_disk.FULL.as_data(), status=507)
                if isinstance(error, OSError):
                    raise
                logger.warning("A worker must wait for the database: %s", error)
                return _refuse(503, "database-away", "The server's database is away.")

        return login_not_required(csrf_exempt(guarded))

    return decorate


def _worker_id(request: HttpRequest) -> str:
    if not (key := request.headers.get(messages.KEY_HEADER)):
        raise BadInput("bad-message", f"The {messages.KEY_HEADER} header is missing.")
    return broker.worker_id(key)


def _own_attempt(request: HttpRequest, build: int, number: int) -> Attempt:
    own = Attempt.objects.filter(build=build, number=number, worker__key=_worker_id(request))
    attempt = own.select_related("build").defer(*BULKY).first()
    if attempt is None or not (attempt.state == State.RUNNING or attempts.revive(attempt)):
        raise attempts.Superseded
    return attempt


@endpoint("POST")
def announce(request: HttpRequest) -> HttpResponse:
    news = messages.Announcement.model_validate_json(request.body)
    if news.format != PROTOCOL_FORMAT:
        raise BadInput(
            "wrong-version",
            f"This worker runs tfwizard {news.version}, whose messages the server cannot read.",
            "Install the server's version on the worker.",
        )
    worker, _ = Worker.objects.update_or_create(
        key=_worker_id(request),
        defaults={
            "name": news.name,
            "version": news.version,
            "platform": news.facts.platform,
            "facts_data": news.facts.model_dump(mode="json"),
            "source_roots": news.source_roots,
            "stopped": not news.ready,
            "last_contact_at": timezone.now(),
            "cpu_percent": news.cpu_percent,
            "memory_used_bytes": news.memory_used_bytes,
            "disk_use": news.disk_use,
        },
    )
    if not news.ready:
        Build.objects.filter(sent_to=worker).update(sent_to=None, sent_at=None)
    dispatch()
    every = min(silence_limit().total_seconds() / 8, 15)
    return _answer(messages.AnnouncementResponse(announce_every_seconds=every))


@endpoint("POST")
def claim(request: HttpRequest, build: int) -> HttpResponse:
    nonce = messages.Claim.model_validate_json(request.body).nonce
    worker = Worker.objects.filter(key=_worker_id(request)).first()
    if worker and (assignment := attempts.claim(build, worker, nonce)):
        limit = silence_limit().total_seconds()
        return _answer(messages.ClaimResponse(assignment=assignment, lost_after_seconds=limit))
    return _refuse(409, "not-yours", f"Build {build} is not waiting for this worker.")


@endpoint("POST")
def beat(request: HttpRequest, build: int, number: int) -> HttpResponse:
    attempt = _own_attempt(request, build, number)
    attempts.record(attempt, messages.Heartbeat.model_validate_json(request.body))
    return _answer(messages.HeartbeatResponse(cancel=attempt.build.cancel_requested))


@endpoint("PUT")
def append_log(request: HttpRequest, build: int, number: int, offset: int) -> HttpResponse:
    attempt = _own_attempt(request, build, number)
    if offset + len(request.body) > messages.log_limit():
        raise BadInput(
            "log-too-large",
            f"The log passed the server's limit of {messages.log_limit() // 2**20} MB.",
            "Remove flags that make the build print so much, or raise TFWIZARD_LOG_LIMIT_MB.",
        )
    size = append_at(attempt.log_path, offset, request.body)
    wake("log", build)
    return _answer(messages.UploadOffset(size=size))


@endpoint("PUT")
def append_file(
    request: HttpRequest, build: int, number: int, sha256: str, offset: int
) -> HttpResponse:
    attempt = _own_attempt(request, build, number)
    uploads.path(sha256)  # refuses a name that is no checksum
    return _answer(
        messages.UploadOffset(size=deliveries.receive(attempt, sha256, offset, request.body))
    )


@endpoint("GET")
def fetch_upload(request: HttpRequest, build: int, number: int, sha256: str) -> HttpResponseBase:
    """Also a file of the build's own, to verify it again."""
    own = _own_attempt(request, build, number).build
    if kept := own.artifacts.filter(sha256=sha256.replace("\0", "")).first():
        if not kept.path.is_file():
            raise BadInput("file-missing", f"The server has lost {kept}.", "Retry the build.")
        return send_file(kept.path)
    recipe = own.recipe
    if all(upload.sha256 != sha256 for upload in uploads.named_by(recipe)):
        raise BadInput("upload-missing", "This build's recipe names no such upload.")
    uploads.require_present(recipe)
    return send_file(uploads.path(sha256))


@endpoint("POST")
def finish(request: HttpRequest, build: int, number: int) -> HttpResponse:
    attempt = _own_attempt(request, build, number)
    attempts.finish(attempt, messages.Completion.model_validate_json(request.body))
    return JsonResponse({})
