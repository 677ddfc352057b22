"""Which workers can run a recipe."""

from collections.abc import Iterable

from builds import catalog
from builds.models import Build, Worker
from builds.queueing import resuming
from builds.recipes import abilities, source_roots
from builds.recipes.checks import Report, check
from builds.recipes.hardware import Hardware
from builds.recipes.recipe import Recipe


def reachable_by(recipe: Recipe, workers: Iterable[Worker], only: int | None) -> list[Worker]:
    """Those that have the recipe's platform and files, and understand it. No one can overrule a
    lack of any of these."""
    placed = well_placed(recipe, workers, only)
    return [worker for worker in placed if not abilities.lacking(recipe, worker.facts)]


def well_placed(recipe: Recipe, workers: Iterable[Worker], only: int | None) -> list[Worker]:
    return [
        worker
        for worker in workers
        if only in (None, worker.pk)
        and recipe.platform in catalog.targets_of(worker.platform)
        and not source_roots.outside(recipe, worker.source_roots)
    ]


def is_safe_on(build: Build, worker: Worker) -> bool:
    """Unconfined, a user's own code could read the worker's token, or the server's database."""
    return not (worker.facts.lacks_sandbox and build.recipe.runs_own_code) or build.owner.is_admin


def candidates_for(build: Build, workers: Iterable[Worker]) -> list[Worker]:
    return [
        worker
        for worker in reachable_by(build.recipe, workers, build.only_worker_id)
        if build.pinned_compiler in (None, worker.facts.system_compiler)
        and is_safe_on(build, worker)
    ]


def ranked(
    recipe: Recipe, workers: list[Worker], jobs: int | None, target: Hardware | None = None
) -> list[tuple[Report, Worker]]:
    """Best first. GPUs go to the CUDA builds, which can be verified only there."""

    def rank(pair: tuple[Report, Worker]) -> tuple[int, ...]:
        report, facts = pair[0], pair[1].facts
        gpu_mismatch = bool(facts.gpus) != bool(recipe.cuda)
        return (len(report.refusals), gpu_mismatch, len(report.concerns), -facts.cores)

    reports = (check(recipe, w.facts, jobs=jobs, target=target, find_fixes=False) for w in workers)
    return sorted(zip(reports, workers, strict=True), key=rank)


def judge(
    recipe: Recipe,
    jobs: int | None = None,
    only_worker: Worker | None = None,
    *,
    target: Hardware | None = None,
    find_fixes: bool = True,
) -> tuple[Report, Worker | None]:
    """The checks' verdict on the best worker that is online, or on no worker if there is none."""
    only = only_worker.pk if only_worker else None
    choices = ranked(recipe, reachable_by(recipe, Worker.objects.online(), only), jobs, target)
    best = choices[0][1] if choices else None
    facts = best.facts if best else None
    return check(recipe, facts, jobs=jobs, target=target, find_fixes=find_fixes), best


def suitable_workers(build: Build, workers: Iterable[Worker]) -> list[Worker]:
    return preferred(build, able_workers(build, workers))


def able_workers(build: Build, workers: Iterable[Worker]) -> list[Worker]:
    """Best first."""
    return (_verifiers if build.is_reverifying else _able_to_build)(build, workers)


def preferred(build: Build, able: list[Worker]) -> list[Worker]:
    """A build that was compiled before prefers the worker that has that work."""
    if not able or build.is_reverifying or not (earlier := resuming.earlier_compile(build)):
        return able
    if resuming.is_worth_waiting_for(build, earlier) and _able_to_build(
        build, Worker.objects.online().filter(pk=earlier.worker_id)
    ):
        return [worker for worker in able if worker.pk == earlier.worker_id]
    return sorted(able, key=lambda worker: worker.pk != earlier.worker_id)


def placed_to_verify(build: Build, workers: Iterable[Worker]) -> list[Worker]:
    """Verifying needs neither the source nor the memory and tools of a compile."""
    return [
        worker
        for worker in workers
        if build.only_worker_id in (None, worker.pk)
        and build.platform in catalog.targets_of(worker.platform)
    ]


def _verifiers(build: Build, workers: Iterable[Worker]) -> list[Worker]:
    """One with a GPU for a CUDA wheel, and then the one that built it, whose CPU may be needed."""
    builder = build.compile_attempt.worker_id if build.compile_attempt else None
    able = [
        worker
        for worker in placed_to_verify(build, workers)
        if "task:reverify" in abilities.of(worker.facts)
        and not abilities.lacking(build.recipe, worker.facts)
        and is_safe_on(build, worker)
    ]
    return sorted(able, key=lambda w: (bool(build.cuda) and not w.facts.gpus, w.pk != builder))


def _able_to_build(build: Build, workers: Iterable[Worker]) -> list[Worker]:
    """Best first. An overruling covers the refusals that its author saw, and no others."""
    overruled = {finding["code"] for finding in build.findings if build.overruled}
    return [
        worker
        for report, worker in ranked(build.recipe, candidates_for(build, workers), build.jobs)
        if all(finding.code in overruled for finding in report.refusals)
    ]
