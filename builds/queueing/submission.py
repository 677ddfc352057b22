"""What people do with builds: submit, cancel and retry."""

from django.contrib.auth.models import User
from django.utils import timezone

from builds.models import Build, State, Worker
from builds.models.builds import LOCKS
from builds.plans.steps import Stage
from builds.protocol import Locks
from builds.recipes.recipe import Recipe


def submit(
    recipe: Recipe,
    owner: User,
    *,
    jobs: int | None = None,
    overruled: bool = False,
    licence_accepted: bool = False,
    until: Stage = "publish",
    group: str = "",
    parent: Build | None = None,
    only_worker: Worker | None = None,
    pinned_source: str = "",
    pinned_locks: Locks | None = None,
) -> Build:
    return Build.objects.create(
        owner=owner,
        **Build.columns(recipe),
        jobs=jobs,
        overruled=overruled,
        licence_accepted=licence_accepted,
        until=until,
        group=group,
        parent=parent,
        only_worker=only_worker,
        pinned_source=pinned_source,
        pinned_locks=LOCKS.dump_python(pinned_locks or {}, mode="json"),
    )


def cancel(build: Build) -> bool:
    row = Build.objects.filter(pk=build.pk)
    return bool(
        row.queued().update(state=State.CANCELLED, finished_at=timezone.now())
        or row.active().update(cancel_requested=True)
    )


def retry(build: Build, owner: User, *, jobs: int | None = None) -> Build:
    return submit(build.recipe, owner, jobs=jobs or build.jobs, parent=build)
