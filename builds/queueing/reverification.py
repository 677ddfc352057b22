"""Verifies a build's stored files again, in a further attempt that compiles nothing."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from builds.core.errors import BadInput
from builds.logs.wakeups import wake
from builds.models import Artifact, Build, State
from builds.models.notices import Notice
from builds.queueing.dispatch import dispatch

INCOMPLETE = ("not-run-here", "gpu-not-run")
# By the number of attempts so far.
REPEAT_AFTER = {1: timedelta(minutes=10), 2: timedelta(hours=1), 3: timedelta(hours=6)}


def repeat_postponed() -> None:
    """Repeats those that could not run, for a failing package index or lack of memory or disk."""
    now = timezone.now()
    recent = Build.objects.filter(state=State.SUCCEEDED, finished_at__gt=now - timedelta(days=7))
    unverified = {
        "status": "not-run-here",
        "verification_data__postponed": True,
        "withdrawn": False,
    }
    for build in recent.filter(Exists(Artifact.objects.filter(build=OuterRef("pk"), **unverified))):
        pause = REPEAT_AFTER.get(build.attempts.exclude(state=State.LOST).count() or 1)
        if pause and build.finished_at and now - build.finished_at > pause:
            reverify(build)


@transaction.atomic
def reverify(build: Build) -> Build:
    """Queues the same build again, as its number is in the wheel's name. A repeat is harmless."""
    build = Build.objects.select_for_update().get(pk=build.pk)
    if build.is_reverifying and not build.cancel_requested:
        return build
    if build.is_active:
        raise BadInput("still-active", f"{build} has not ended.", "Wait for it, or cancel it.")
    if (
        build.state == State.SUCCEEDED
        and not build.artifacts.filter(status__in=INCOMPLETE).exists()
    ):
        raise BadInput(
            "nothing-kept",
            f"{build} succeeded, so nothing of it waits for verification.",
            "To verify its wheel on another machine, run `tfwizard verify --server` there.",
        )
    if not build.artifacts.exists():
        raise BadInput(
            "nothing-kept", f"{build} has no file to verify.", "Retry it. Compiled work is kept."
        )
    Build.objects.filter(pk=build.pk).update(
        state=State.QUEUED,
        until="publish",
        cancel_requested=False,
        sent_to=None,
        sent_at=None,
        finished_at=None,
        code="",
        message="",
        remedy="",
    )
    Notice.objects.filter(build=build).delete()  # so that its new end is announced too
    wake("change", build.pk)
    transaction.on_commit(dispatch, robust=True)
    return Build.objects.get(pk=build.pk)
