"""What people do with builds: submit, cancel and retry."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from builds.accounts import recipe_secrets
from builds.core.errors import BadInput
from builds.core.settings import settings
from builds.logs.wakeups import wake
from builds.models import Build, State, User, Worker
from builds.models.builds import ACTIVE, LOCKS
from builds.plans.steps import STAGES, Stage
from builds.protocol.events import Locks
from builds.queueing import fitting, uploads
from builds.queueing.attempts import announce_end
from builds.queueing.dispatch import dispatch
from builds.queueing.equality import equal_build
from builds.recipes import failures, source_roots
from builds.recipes.checks import Report
from builds.recipes.hardware import Hardware
from builds.recipes.recipe import Recipe

MAX_JOBS = 1024


class Refused(BadInput):
    """The checks know that this build cannot work."""

    def __init__(self, report: Report) -> None:
        reasons = " ".join(finding.message for finding in report.refusals)
        super().__init__("refused", reasons, "Change the recipe, or overrule the refusal.")
        self.report = report


def submit(recipe: Recipe, owner: User, **options: Any) -> Build:
    """`options` are those of `checked`."""
    return enqueue(checked(recipe, owner, **options))


def checked(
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
    target: Hardware | None = None,  # the machine that will use the wheel
) -> Build:
    """A build that is not saved yet, so that the slow checks need no lock."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise BadInput("bad-jobs", f"The number of jobs is from 1 to {MAX_JOBS}, not {jobs}.")
    if until not in STAGES:
        raise BadInput("bad-stage", f"{until!r} is no stage.", f"Use one of: {', '.join(STAGES)}.")
    recipe = recipe_secrets.keep_secrets(recipe, owner)
    source_roots.require_allowed(recipe)
    uploads.require_present(recipe)
    report, _ = fitting.judge(recipe, jobs, only_worker, target=target, find_fixes=False)
    is_refused = report.verdict == "refuse"
    if is_refused and not overruled:
        raise Refused(fitting.judge(recipe, jobs, only_worker, target=target)[0])
    return Build(
        owner=owner,
        **Build.columns(recipe),
        jobs=jobs,
        overruled=is_refused,
        findings=[finding.model_dump(mode="json") for finding in report.findings],
        licence_accepted=licence_accepted,
        until=until,
        group=group,
        parent=parent,
        only_worker=only_worker,
        pinned_source=pinned_source,
        pinned_locks=LOCKS.dump_python(pinned_locks or {}, mode="json"),
    )


def enqueue(build: Build) -> Build:
    limit = settings().queue_limit
    with submission_lock():
        if Build.objects.queued().filter(owner=build.owner).count() >= limit:
            raise BadInput(
                "queue-full",
                f"One person may have {limit} builds waiting, and this would be more.",
                "Wait or cancel some, or ask an admin to raise TFWIZARD_QUEUE_LIMIT.",
            )
        build.created_at = timezone.now()
        build.save(force_insert=True)
        transaction.on_commit(dispatch, robust=True)
    return build


def submit_once(under_way: QuerySet[Build], recipe: Recipe, owner: User, **options: Any) -> Build:
    """As `submit`, unless `under_way` finds the build of an earlier click."""
    if earlier := under_way.first():
        return earlier
    build = checked(recipe, owner, **options)
    with submission_lock():
        return under_way.first() or enqueue(build)


@transaction.atomic
def cancel(build: Build) -> bool:
    """False if it had already ended. A running build ends when its worker next beats."""
    row = Build.objects.filter(pk=build.pk)
    # The flag goes first: it then holds whether a claim or a loss comes before or after.
    if not row.active().update(cancel_requested=True):
        return False
    if row.queued().update(state=State.CANCELLED, finished_at=timezone.now()):
        announce_end(build.pk)
    else:
        wake("change", build.pk)
    return True


def retry(
    build: Build, owner: User, *, jobs: int | None = None, recipe: Recipe | None = None
) -> Build:
    """A new build, as its number is the build tag of its wheel. A second click finds the first."""
    build = Build.objects.get(pk=build.pk)
    if build.is_active:
        raise BadInput("still-active", f"{build} has not ended.", "Cancel it first.")
    jobs = build.jobs if jobs is None else jobs
    recipe = failures.up_to_date(recipe or build.recipe)
    is_same = recipe == failures.up_to_date(build.recipe)  # another may need other tools
    under_way = build.retries.filter(digest=recipe.digest, jobs=jobs, cancel_requested=False)
    return submit_once(
        under_way.filter(state__in=ACTIVE),
        recipe,
        owner,
        jobs=jobs,
        overruled=build.overruled,
        licence_accepted=build.licence_accepted,
        until=cast(Stage, build.until),
        group=build.group,
        parent=build,
        only_worker=build.only_worker,
        pinned_source=build.pinned_source if is_same else "",
        pinned_locks=LOCKS.validate_python(build.pinned_locks) if is_same else None,
    )


class Order(NamedTuple):
    build: Build
    is_new: bool


def order(recipe: Recipe, owner: User, *, rebuild: bool = False, **options: Any) -> Order:
    """`options` are those of `checked`."""
    if not rebuild and (equal := equal_build(recipe)):
        return Order(equal, is_new=False)
    return place(checked(recipe, owner, **options), rebuild=rebuild)


def place(build: Build, *, rebuild: bool) -> Order:
    """Queues a checked build, unless an equal one arrived while it was being checked."""
    with submission_lock():
        if not rebuild and (equal := equal_build(build.recipe, ask_git=False)):
            return Order(equal, is_new=False)
        return Order(enqueue(build), is_new=True)


ADVISORY_LOCK = 0x7466_7701  # any number that nothing else in this database uses


@contextmanager
def submission_lock() -> Iterator[None]:
    """A transaction in which nobody else can queue a build. On SQLite, every one is."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield
