"""Notices are sent from a thread for each channel, so that nothing waits for a receiver."""

import logging
import threading
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from builds.models import Build, SiteSettings, State, TrialReport, User
from builds.models.notices import Channel, Notice
from builds.models.signals import build_finished, wheel_failed
from builds.notifications import channels

RETRY_AFTER = (timedelta(minutes=1), timedelta(minutes=10), timedelta(hours=1))
LEASE = timedelta(minutes=5)  # after which a notice whose sender died is sent again
KEPT_FOR = timedelta(days=30)
SENDERS = {Channel.EMAIL: channels.send_email, Channel.WEBHOOK: channels.send_webhook}

log = logging.getLogger(__name__)
_sending = {channel: threading.Lock() for channel in Channel}


@receiver(build_finished)
def announce(build: Build, **_: Any) -> None:
    owner = build.owner
    wants_email = owner.is_active and owner.wants_email and owner.email
    if settings.EMAIL_HOST and wants_email and build.state != State.CANCELLED:
        Notice.objects.get_or_create(build=build, channel=Channel.EMAIL)
    if SiteSettings.current().webhook_url:
        Notice.objects.get_or_create(build=build, channel=Channel.WEBHOOK)
    transaction.on_commit(deliver_soon)


@receiver(wheel_failed)
def announce_failure(report: TrialReport, **_: Any) -> None:
    owner = User.objects.get(pk=report.artifact.owner_id or 0)
    if settings.EMAIL_HOST and owner.is_active and owner.wants_email and owner.email:
        Notice.objects.create(report=report, channel=Channel.EMAIL)
    if SiteSettings.current().webhook_url:
        Notice.objects.create(report=report, channel=Channel.WEBHOOK)
    transaction.on_commit(deliver_soon)


def try_webhook() -> None:
    Notice.objects.create(channel=Channel.WEBHOOK)
    transaction.on_commit(deliver_soon)


def deliver_soon() -> None:
    """Returns at once. Housekeeping calls it too, for the retries."""
    for channel, lock in _sending.items():
        if _due(channel).exists() and lock.acquire(blocking=False):
            threading.Thread(target=_drain, args=[channel], name="notices", daemon=True).start()


def _due(channel: Channel) -> QuerySet[Notice]:
    return Notice.objects.filter(channel=channel, due_at__lte=timezone.now())


def _drain(channel: Channel) -> None:
    try:
        Notice.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
        while notice := _due(channel).order_by("due_at").first():
            _deliver(notice)
    except Exception:
        log.exception("Notices by %s were interrupted, and will be tried again", channel)
    finally:
        connection.close()
        _sending[channel].release()


def _deliver(notice: Notice) -> None:
    row = Notice.objects.filter(pk=notice.pk)
    is_last_try = notice.tries >= len(RETRY_AFTER) or not (notice.build_id or notice.report_id)
    lease = None if is_last_try else timezone.now() + LEASE
    if not row.filter(tries=notice.tries).update(tries=notice.tries + 1, due_at=lease):
        return  # another process has it
    try:
        SENDERS[Channel(notice.channel)](notice)
    except channels.Undelivered as error:
        again = None if is_last_try else timezone.now() + RETRY_AFTER[notice.tries]
        row.update(due_at=again, error=str(error)[:300])
    else:
        row.update(due_at=None, delivered_at=timezone.now(), error="")
