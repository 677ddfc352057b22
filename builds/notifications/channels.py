"""What a notice says, and how it is sent."""

import base64
import hmac
import html
import json
import time
from typing import Any

import httpx
from django.conf import settings
from django.core.mail import get_connection, send_mail
from django.core.mail.backends import smtp

from builds.connections import authorities
from builds.connections.transport import Transport
from builds.core.errors import BadInput
from builds.models import Artifact, Build, SiteSettings, State, TrialReport, User
from builds.models.accounts import WEBHOOK_SECRET_PREFIX
from builds.models.notices import Notice
from builds.recipes.wording import duration, recipe_line, recipe_title

WEBHOOK_TIMEOUT_SECONDS = 10


class Undelivered(Exception):
    pass


def headline(build: Build) -> str:
    ending = {State.LOST: "was lost", State.CANCELLED: "was cancelled"}
    outcome = ending.get(State(build.state), build.state)
    return " ".join(f"Build {build.pk} {outcome}: {recipe_title(build.recipe)}".split())


def _details(build: Build) -> list[str]:
    took = f"It ran for {duration(build.duration)}." if build.started_at else ""
    lines = (recipe_line(build.recipe), took, build.message[:1000], build.remedy[:1000])
    return [line for line in lines if line]


def _address(page: Build | Artifact) -> str:
    return f"{settings.PUBLIC_URL}{page.get_absolute_url()}" if settings.PUBLIC_URL else ""


def _failure_lines(report: TrialReport) -> list[str]:
    wheel, trial = report.artifact, report.verification
    return [
        f"A wheel failed a later trial, and has left the index: {wheel.filename}",
        f"{report.sent_by} tried it on {trial.machine or 'an unnamed machine'}.",
        trial.summary[:1000],
    ]


def send_email(notice: Notice) -> None:
    page: Build | Artifact
    if notice.report:
        page, (title, *details) = notice.report.artifact, _failure_lines(notice.report)
    elif notice.build:
        page, title, details = notice.build, headline(notice.build), _details(notice.build)
    else:
        raise Undelivered("There is no build to write about.")
    owner = User.objects.get(pk=page.owner_id or 0)
    body = "\n".join([*details, "", _address(page)]).strip() + "\n"
    try:
        connection = get_connection()
        if isinstance(connection, smtp.EmailBackend):
            connection.ssl_context = authorities.tls_context()
        send_mail(f"[tfwizard] {title}", body, None, [owner.email], connection=connection)
    except (OSError, ValueError, BadInput) as error:
        raise Undelivered(f"The mail server: {error}") from error


def send_webhook(notice: Notice) -> None:
    site = SiteSettings.current()
    if not site.webhook_url:
        raise Undelivered("The webhook has been removed.")
    payload = _failure_payload(notice.report) if notice.report else _payload(notice.build)
    body = json.dumps(payload).encode()
    headers = {"Content-Type": "application/json", **_signed(notice, body, site.webhook_secret)}
    try:
        # Streamed, so that the answer's body is never read, however long it is.
        with (
            httpx.Client(transport=Transport(), timeout=WEBHOOK_TIMEOUT_SECONDS) as client,
            client.stream("POST", site.webhook_url, content=body, headers=headers) as answer,
        ):
            if not answer.is_success:
                raise Undelivered(f"The receiver answered {answer.status_code}.")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Undelivered(f"The receiver did not answer: {error}") from error
    except BadInput as error:
        raise Undelivered(error.message) from error


def _failure_payload(report: TrialReport) -> dict[str, Any]:
    wheel = report.artifact
    return {
        "type": "wheel.failed",
        "text": html.escape("\n".join([*_failure_lines(report), _address(wheel)]), quote=False),
        "wheel": {"id": wheel.pk, "filename": wheel.filename, "url": _address(wheel)},
    }


def _payload(build: Build | None) -> dict[str, Any]:
    if build is None:
        return {"type": "trial", "text": "tfwizard will post finished builds here."}
    lines = [headline(build), *_details(build), _address(build)]
    return {
        "type": "build.finished",
        # Slack reads <...> as a link or a mention, and wants exactly these three escaped.
        "text": html.escape("\n".join(lines).strip(), quote=False),
        "build": {
            "id": build.pk,
            "state": build.state,
            "owner": build.owner.username,
            "url": _address(build),
            "finished_at": build.finished_at.isoformat() if build.finished_at else None,
            **{
                column: getattr(build, column)
                for column in ("package", "release", "python", "platform", "cpu", "cuda", "code")
            },
        },
    }


def _signed(notice: Notice, body: bytes, secret: str) -> dict[str, str]:
    """The headers of the Standard Webhooks specification. A retry keeps its id."""
    name, now = f"msg_{notice.created_at.timestamp():.0f}_{notice.pk}", f"{time.time():.0f}"
    key = base64.b64decode(secret.removeprefix(WEBHOOK_SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{name}.{now}.".encode() + body, "sha256"))
    return {
        "webhook-id": name,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature.decode()}",
    }
