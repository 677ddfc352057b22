"""Verifies the files that an earlier attempt kept. Nothing is fetched, installed or compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from builds.core.errors import BadInput
from builds.products.verification import BuildRecord, CompileFlags, Verification, fitted
from builds.products.wheels import archive, labelling
from builds.protocol.events import ArtifactInfo, Assignment, Event, Reporter, StageStarted
from builds.worker import artifacts
from builds.worker.run_context import RunContext
from builds.worker.workspace import Workspace

UNRECORDED = "The build's compile commands were not recorded."


def run(
    assignment: Assignment, reporter: Reporter, report: Callable[[Event], None], space: Workspace
) -> None:
    context = space.context

    def start_publishing() -> bool:
        context.check()
        report(StageStarted(stage="publish"))
        context.print("==> publish")
        return True

    report(StageStarted(stage="verify"))
    context.print("==> verify")
    verifier = artifacts.Verifier(
        assignment.recipe, assignment.build, space.folder / "trial", context
    )
    finished = []
    for kept in assignment.kept:
        context.print(f"Fetching {kept.filename}, which an earlier attempt kept")
        file = space.folder / "out" / Path(kept.filename).name
        reporter.fetch_upload(kept.sha256, file)
        file, product = verifier.finish(file, partial(_build_record, kept, file, assignment))
        changes = {
            "replaces": kept.sha256,
            "build_record": kept.build_record,
            "verification": _with_standing_failures(
                product.verification, kept.verification, context
            ),
        }
        finished.append(artifacts.BuiltArtifact(file, product.model_copy(update=changes)))
    artifacts.hand_over(finished, reporter.deliver, start_publishing, assignment.build, context)


def _build_record(kept: ArtifactInfo, wheel: Path, assignment: Assignment) -> BuildRecord:
    """Where none was stored, the wheel's own stamp tells what it can."""
    if kept.build_record:
        return kept.build_record
    stamp = None
    with suppress(BadInput):  # labelling will say what is wrong with it
        stamp = labelling.stamp_in(archive.read(wheel))
    if stamp is None:
        unknown = CompileFlags(unknown_because=UNRECORDED)
        return BuildRecord(source=assignment.pinned_source or "", compile_flags=unknown)
    assumed = (f"-march={stamp.cpu}", *(f"-m{name}" for name in stamp.cpu_extensions))
    return BuildRecord(
        source=stamp.source,
        own_compiler=stamp.own_compiler,
        compile_flags=CompileFlags(unknown_because=UNRECORDED, assumed=assumed),
    )


def _with_standing_failures(
    now: Verification | None, before: Verification | None, context: RunContext
) -> Verification | None:
    """A failure stands until its check is made again, so a lesser machine cannot clear it."""
    if now is None or before is None:
        return now
    repeated = {check.name for check in now.checks if check.outcome != "skipped"}
    repeated.add("label")  # recorded only when it fails, and nothing is published without one
    standing = {check.name: check for check in before.failed_checks if check.name not in repeated}
    if not standing:
        return now
    others = [check for check in now.checks if check.name not in standing]
    summary = now.summary
    if now.status != "failed":
        first = next(iter(standing.values()))
        skipped = (check.detail for check in now.checks if check.name == first.name)
        why = next(skipped, now.summary)
        summary = fitted(f"“{first.title}” failed before, and could not be repeated here. {why}")
        context.print(f"Failed. {summary}")
    checks = (*others, *standing.values())
    return now.model_copy(update={"status": "failed", "summary": summary, "checks": checks})
