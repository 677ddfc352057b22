"""What a queued build is waiting for."""

from dataclasses import dataclass

from builds import catalog
from builds.catalog.compilers import Compiler
from builds.models import Build, Worker
from builds.queueing import fitting, resuming
from builds.recipes import abilities, source_roots


@dataclass(frozen=True)
class Waiting:
    position: int  # 1 is next, among the builds for its platform
    reason: str
    needs_worker: bool  # none that is online fits, so the exported script is worth offering


def waiting(build: Build) -> Waiting:
    position = Build.objects.queued().filter(platform=build.platform, pk__lt=build.pk).count() + 1
    online = list(Worker.objects.online())
    suitable = fitting.suitable_workers(build, online)
    if not suitable:
        return Waiting(position, _missing_worker(build, online), needs_worker=True)
    if build.sent_to in suitable:
        return Waiting(position, f"Starting on {build.sent_to}.", needs_worker=False)
    names = " or ".join(worker.name for worker in suitable[:3])
    earlier = None if build.is_reverifying else resuming.earlier_compile(build)
    has_work = earlier and [earlier.worker_id] == [worker.pk for worker in suitable]
    why = " It has the compiled work." if has_work else ""
    return Waiting(position, f"Waiting for {names} to be free.{why}", needs_worker=False)


def _missing_worker(build: Build, online: list[Worker]) -> str:
    if build.only_worker and build.only_worker not in online:
        return f"Waiting for the worker {build.only_worker}, which is offline."
    kind = " or ".join(catalog.platform(build.platform).built_on)
    placed = fitting.placed_to_verify(build, online)
    if placed and not any(fitting.is_safe_on(build, worker) for worker in placed):
        return (
            f"{placed[0]} has no sandbox, so it builds a user's own source, patches or flags only "
            f"for an admin. {placed[0].facts.sandbox_problem}"
        )
    online = [worker for worker in online if fitting.is_safe_on(build, worker)]
    if build.is_reverifying:
        if too_old := fitting.placed_to_verify(build, online):
            return f"Upgrade tfwizard on {too_old[0]}, whose version cannot verify this again."
        return f"Waiting for a {kind} worker. None is online."
    if candidates := fitting.candidates_for(build, online):
        report, worker = fitting.ranked(build.recipe, candidates, build.jobs)[0]
        reasons = " ".join(finding.message for finding in report.refusals)
        return f"Waiting for a {kind} worker that fits. {worker} does not: {reasons}"
    if build.pinned_compiler and fitting.reachable_by(build.recipe, online, build.only_worker_id):
        compiler = Compiler.named(build.pinned_compiler).label
        return f"Waiting for a {kind} worker whose own compiler is {compiler}, as it was at first."
    if outdated := fitting.well_placed(build.recipe, online, build.only_worker_id):
        unknown = abilities.describe(abilities.lacking(build.recipe, outdated[0].facts))
        return f"Upgrade tfwizard on {outdated[0]}, whose version does not know {unknown}."
    if paths := source_roots.local_paths(build.recipe):
        return f"Waiting for a {kind} worker whose TFWIZARD_SOURCE_ROOTS allow {', '.join(paths)}."
    return f"Waiting for a {kind} worker. None is online."
