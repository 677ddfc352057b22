"""Runs the checks in order, and gives the verdict."""

import platform
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from builds.core.errors import BadInput, BuildFailure
from builds.products.verification import Check, CheckName, Needs, Status, Verification, fitted
from builds.products.wheels import archive, fit, foreign, install_lines, labelling
from builds.products.wheels.labelling import Stamp
from builds.products.wheels.members import OnProgress
from builds.recipes import variants
from builds.recipes.hardware import Hardware, this_machine
from builds.recipes.recipe import Recipe
from builds.worker import cache
from builds.worker.downloads import DownloadFailed
from builds.worker.run_context import RunContext
from builds.worker.verify import binaries, download, emulation, gpu, needed, packages
from builds.worker.verify.venv import Result, Venv


@dataclass(frozen=True)
class Subject:
    wheel: Path
    info: archive.WheelInfo
    stamp: Stamp
    scratch: Path
    context: RunContext
    cuobjdump: Path | None = None
    toolchain_roots: Sequence[str] = ()
    chosen_cpu: str = ""  # a QEMU model, to use in place of the real CPU
    build_checks: Sequence[Check] = ()  # those that were made of the build, not of the file
    built_here: bool = True  # not uploaded, and not from elsewhere
    source_version: str = ""  # what the source tree calls itself
    is_canary: bool = False  # preflight's wheel, which is not TensorFlow and needs no packages


@dataclass
class _Learned:
    """What a trial finds out beside its checks."""

    installed: dict[str, str] = field(default_factory=dict)  # the wheel's dependencies
    is_postponed: bool = False

    def failure(self, name: CheckName, result: Result, detail: str) -> Check:
        self.is_postponed = result.lacked_room
        if result.lacked_room:
            return Check.of(name, "skipped", f"This machine lacked memory or disk. {result.why}")
        return Check.of(name, "failed", detail)


def finish_wheel(
    wheel: Path,
    recipe: Recipe,
    *,
    build_tag: int,
    source: str,
    own_compiler: bool,
    machine_flags: Sequence[str],
    toolchain_roots: Sequence[str],
    cuobjdump: Path | None,
    scratch: Path,
    context: RunContext,
    build_checks: Sequence[Check] = (),
    source_version: str = "",
) -> tuple[Path, Verification]:
    """The labelled wheel, under `scratch`, and its record. A bad wheel is a result, not an error.

    `machine_flags` are the -m words of a real compile command. `toolchain_roots` are paths as the
    build saw them.
    """
    stamp = Stamp.of(recipe, source, machine_flags, own_compiler=own_compiler)
    try:
        labelled = wheel  # one that is verified again keeps its name and bytes
        if not _has_stamp(wheel, stamp, build_tag):
            labelled = labelling.apply(
                wheel, scratch / "labelled", stamp, build_tag, _narrated(context)
            )
    except BadInput as error:
        context.print(error.message)
        check = Check.of("label", "failed", error.message)
        checks = (*build_checks, check)
        return wheel, Verification(status="failed", summary=check.detail, checks=checks)
    context.print(f"Trying {labelled.name}")
    info = replace(archive.read(labelled), is_retagged=archive.read(wheel).is_retagged)
    subject = Subject(labelled, info, stamp, scratch / "trial", context, cuobjdump, toolchain_roots)
    subject = replace(subject, build_checks=build_checks, source_version=source_version)
    return labelled, _verify(subject)


def _narrated(context: RunContext) -> OnProgress:
    said = time.monotonic()

    def on_progress(share: float) -> None:
        nonlocal said
        context.check()
        if time.monotonic() - said > 5:
            context.print(f"Labelling the wheel: {share:.0%}")
            said = time.monotonic()

    return on_progress


def _has_stamp(wheel: Path, stamp: Stamp, build_tag: int) -> bool:
    is_ours = f"-{build_tag}_" in wheel.name
    return is_ours and labelling.stamp_in(archive.read(wheel)) == stamp.published()


def verify_file(
    wheel: Path,
    scratch: Path,
    context: RunContext,
    *,
    recipe: Recipe | None = None,
    recorded: Stamp | None = None,
    cpu: str = "",
) -> Verification:
    """Tries a wheel as it is, whoever built it. With `cpu`, on that emulated CPU alone.

    `recorded` is what its server knows of it, for a wheel that has no stamp of its own.
    """
    info = archive.read(wheel)
    known = labelling.stamp_for(info, recipe) or recorded
    stamp = known or foreign.describe(wheel, info)
    model = emulation.chosen_model(cpu, stamp.recipe) if cpu else ""
    found = shutil.which("cuobjdump") or shutil.which("/usr/local/cuda/bin/cuobjdump")
    cuobjdump = Path(found).resolve() if found else None
    subject = Subject(wheel, info, stamp, scratch / "trial", context, cuobjdump, (), model)
    is_uploaded = "uploaded" in (info.version.local or "").split(".")
    record = _verify(replace(subject, built_here=bool(stamp.source) and not is_uploaded))
    return record.model_copy(update={"as_recorded": bool(known and not recipe)})


def verify_canary(
    wheel: Path,
    stamp: Stamp,
    toolchain_roots: Sequence[str],
    cuobjdump: Path | None,
    scratch: Path,
    context: RunContext,
) -> list[Check]:
    """Audits, installs and imports preflight's wheel, by the code that will judge the real one."""
    subject = Subject(
        wheel, archive.read(wheel), stamp, scratch, context, cuobjdump, toolchain_roots
    )
    subject = replace(subject, is_canary=True)
    cache.remove_tree(scratch)
    try:
        needs, checks = _inspect(subject)
        if checks[0].outcome == "passed":
            checks += _try(subject, needs, this_machine(), _Learned())
        return checks
    finally:
        cache.remove_tree(scratch)


def _verify(subject: Subject) -> Verification:
    checks: list[Check] = []
    learned = _Learned()

    def note(check: Check) -> None:
        subject.context.print(f"{check.title}: {check.outcome}. {check.detail}")
        checks.append(check)

    hardware = this_machine()
    cache.remove_tree(subject.scratch)
    try:
        project = labelling.check_project(
            subject.info,
            subject.stamp.recipe,
            built_here=subject.built_here,
            source_version=subject.source_version,
        )
        needs, found = _inspect(subject)
        for check in (*subject.build_checks, project, *found):
            note(check)
        if project.outcome == found[0].outcome == "passed":
            for check in _try(subject, needs, hardware, learned):
                note(check)
    finally:
        cache.remove_tree(subject.scratch)
    status, summary = _verdict(checks, subject.stamp.recipe)
    verification = Verification(
        status=status,
        summary=summary,
        checks=tuple(checks),
        needs=needs,
        requirements=variants.requirements(subject.stamp.recipe),
        installed=tuple(f"{name}=={version}" for name, version in learned.installed.items()),
        postponed=learned.is_postponed,
        machine=_described(hardware),
        chosen_cpu=subject.chosen_cpu,
    )
    subject.context.print(f"{verification.label}. {summary}")
    return verification


def _inspect(subject: Subject) -> tuple[Needs, list[Check]]:
    """What can be told without running it. The first check is that of its tags."""
    stamp, context = subject.stamp, subject.context
    checks = [labelling.check_tags(subject.info, stamp.recipe)]
    needs = stamp.needs(subject.info)
    if not binaries.can_read(stamp.recipe):
        checks.append(Check.of("floors", "skipped", "Only Linux wheels are read, and on Linux."))
        return needs, checks
    folder = subject.scratch / "libraries"
    try:
        libraries = binaries.unpack(subject.wheel, folder, context)
    except BadInput as error:
        return needs, [Check.of("install", "failed", error.message)]
    floors = binaries.Floors.of(libraries)
    checks.append(floors.check(None if stamp.own_compiler else stamp.recipe.oldest_system))
    checks.append(binaries.check_paths(libraries, subject.toolchain_roots))
    checks.append(needed.check(libraries, stamp.recipe, own_compiler=stamp.own_compiler))
    needs = needs.model_copy(update={"glibc": floors.glibc, "glibcxx": floors.glibcxx})
    if cuda := stamp.recipe.cuda:
        needs, check = gpu.read_code(libraries, folder, subject.cuobjdump, cuda, needs, context)
        checks.append(check)
    cache.remove_tree(folder)
    return needs, checks


def _try(subject: Subject, needs: Needs, hardware: Hardware, learned: _Learned) -> Iterator[Check]:
    recipe, context, installed = subject.stamp.recipe, subject.context, learned.installed
    demands = fit.Demands.of(recipe, needs)
    host = hardware.model_copy(update={"cpu_flags": ()}) if subject.chosen_cpu else hardware
    if obstacle := next(fit.host_problems(demands, host), None) or binaries.host_problem(needs):
        yield Check.of("trial", "skipped", obstacle)
        return
    try:
        python = packages.find_python(recipe.python, context)
        wheelhouse = subject.wheel.parent  # which holds no package
        if not subject.is_canary:
            wheelhouse = packages.wheelhouse(python, recipe, subject.info, context)
    except BuildFailure as error:
        is_at_fault = isinstance(error, download.Unsatisfiable)
        learned.is_postponed = isinstance(error, DownloadFailed) and error.transient
        yield Check.of("install", "failed" if is_at_fault else "skipped", error.message)
        return
    venv = Venv(subject.scratch / "room", python, context)
    wanted = install_lines.requirements(subject.info.project, str(subject.info.version), recipe)
    result = venv.install(subject.wheel, wheelhouse, wanted[:1] if subject.is_canary else wanted)
    if result.status != 0:
        yield learned.failure("install", result, f"pip could not install it. {result.why}")
        return
    installed.update(venv.versions())  # before any of the wheel's code has run
    installed.pop(subject.info.project, None)
    beside = ", ".join(f"{name} {version}" for name, version in installed.items()) or "nothing else"
    detail = f"pip installed {wanted[0]} into a new environment, with {beside}."
    yield Check.of("install", "passed", detail)

    trial: str = "canary" if subject.is_canary else recipe.product.smoke_test
    if subject.chosen_cpu:
        yield emulation.try_as(subject.chosen_cpu, venv, trial, recipe)
        return
    result = venv.try_out(trial, env=gpu.HIDDEN, with_cuda=recipe.cuda)
    if not result.passed:
        lacking = gpu.lacking_library(result.output) if recipe.cuda else None
        skipped = Check.of("trial", "skipped", lacking) if lacking else None
        yield skipped or learned.failure("trial", result, result.why)
        return
    yield Check.of("trial", "passed", result.passed)
    yield emulation.prove_level(demands, venv, trial, recipe)
    if recipe.cuda and not subject.is_canary:
        yield gpu.try_out(venv, recipe, demands, hardware)


def _verdict(checks: Sequence[Check], recipe: Recipe) -> tuple[Status, str]:
    if failed := next((check for check in checks if check.outcome == "failed"), None):
        return "failed", fitted(f"{failed.title}: {failed.detail}")
    by_name = {check.name: check for check in checks}
    trial = by_name.get("trial") or by_name["install"]
    if trial.outcome != "passed":
        return "not-run-here", trial.detail
    if not recipe.cuda:
        return "verified", trial.detail
    on_gpu = by_name.get("gpu")
    if on_gpu and on_gpu.outcome == "passed":
        return "verified", on_gpu.detail
    reason = on_gpu.detail if on_gpu else "No GPU is tried under emulation."
    return "gpu-not-run", fitted(f"It ran only on the CPU. {reason}")


def _described(hardware: Hardware) -> str:
    gpus = dict.fromkeys(each.name for each in hardware.gpus)
    parts = (platform.node(), hardware.cpu_model or hardware.arch, *gpus)
    return fitted(", ".join(filter(None, parts)))
