"""Labels a wheel, runs its checks in order, and gives the verdict."""

import platform
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from builds.core.errors import BadInput, BuildFailure
from builds.plans import configuration
from builds.products.verification import (
    BuildRecord,
    Check,
    CheckName,
    Needs,
    Status,
    Verification,
    storable_text,
)
from builds.products.wheels import archive, fit, foreign, install_lines, labelling
from builds.products.wheels.labelling import Stamp
from builds.products.wheels.members import OnProgress
from builds.recipes import variants
from builds.recipes.hardware import Hardware, this_machine
from builds.recipes.recipe import Recipe
from builds.worker.fetching.downloads import DownloadFailed
from builds.worker.run_context import RunContext
from builds.worker.storage import cache
from builds.worker.verify import binaries, compile_flags, emulation, gpu, packages
from builds.worker.verify.venv import Result, Venv


def finish(
    wheel: Path, recipe: Recipe, record: BuildRecord, build: int, scratch: Path, context: RunContext
) -> tuple[Path, Verification]:
    """The labelled wheel, under `scratch`, and its verification. A bad wheel is no error."""
    cpu_check, flags = compile_flags.check_cpu(
        record.compile_flags, configuration.cpu_flags(recipe)
    )
    stamp = Stamp.of(recipe, record.source, flags, own_compiler=record.own_compiler)
    try:
        labelled = wheel  # one that is verified again keeps its name and bytes
        if not _has_stamp(wheel, stamp, build):
            on_progress = _progress_printer(context)
            labelled = labelling.apply(wheel, scratch / "labelled", stamp, build, on_progress)
    except BadInput as error:
        context.print(error.message)
        check = Check.of("label", "failed", error.message)
        return wheel, Verification(status="failed", summary=check.detail, checks=(cpu_check, check))
    context.print(f"Verifying {labelled.name}")
    info = replace(archive.read(labelled), is_retagged=archive.read(wheel).is_retagged)
    cuobjdump = gpu.cuobjdump(recipe, record.cuda_tools, context)
    checks = WheelChecks(labelled, info, stamp, scratch, context, cuobjdump, record)
    return labelled, checks.verify(cpu_check)


def verify_file(
    wheel: Path,
    scratch: Path,
    context: RunContext,
    *,
    recipe: Recipe | None = None,
    recorded: Stamp | None = None,
    cpu: str = "",
) -> Verification:
    """Verifies a wheel as it is, whoever built it. With `cpu`, on that emulated CPU alone.

    `recorded` is what its server knows of it, for a wheel that has no stamp of its own.
    """
    info = archive.read(wheel)
    known = labelling.stamp_for(info, recipe) or recorded
    stamp = known or foreign.describe(wheel, info)
    model = emulation.chosen_model(cpu, stamp.recipe) if cpu else ""
    found = shutil.which("cuobjdump") or shutil.which("/usr/local/cuda/bin/cuobjdump")
    cuobjdump = Path(found).resolve() if found else None
    checks = WheelChecks(wheel, info, stamp, scratch, context, cuobjdump, chosen_cpu=model)
    is_uploaded = "uploaded" in (info.version.local or "").split(".")
    verification = checks.verify(built_here=bool(stamp.source) and not is_uploaded)
    return verification.model_copy(update={"as_recorded": bool(known and not recipe)})


def verify_canary(
    wheel: Path, recipe: Recipe, record: BuildRecord, scratch: Path, context: RunContext
) -> list[Check]:
    """Audits, installs and imports preflight's wheel, by the code that will check the real one."""
    stamp = Stamp.of(recipe, "", configuration.cpu_flags(recipe), own_compiler=record.own_compiler)
    info, cuobjdump = archive.read(wheel), gpu.cuobjdump(recipe, record.cuda_tools, context)
    checks = WheelChecks(wheel, info, stamp, scratch, context, cuobjdump, record, is_canary=True)
    with checks.emptied_folder():
        needs, found = checks.inspect()
        return [*found, *checks.run(needs)] if found[0].outcome == "passed" else found


@dataclass
class WheelChecks:
    wheel: Path
    info: archive.WheelInfo
    stamp: Stamp
    scratch: Path
    context: RunContext
    cuobjdump: Path | None
    record: BuildRecord = field(default_factory=lambda: BuildRecord(source=""))
    chosen_cpu: str = ""  # a QEMU model, to use in place of the real CPU
    is_canary: bool = False  # preflight's wheel, which is not TensorFlow and needs no packages

    def __post_init__(self) -> None:
        self.recipe, self.hardware = self.stamp.recipe, this_machine()
        self.folder = self.scratch / "checks"
        self.installed: dict[str, str] = {}  # the wheel's dependencies
        self.is_postponed = False

    @contextmanager
    def emptied_folder(self) -> Iterator[None]:
        cache.remove_tree(self.folder)
        try:
            yield
        finally:
            cache.remove_tree(self.folder)

    def verify(self, *build_checks: Check, built_here: bool = True) -> Verification:
        """`build_checks` were made of the build, not of the file."""
        version = self.record.source_version
        project = labelling.check_project(
            self.info, self.recipe, built_here=built_here, source_version=version
        )
        checks = []
        with self.emptied_folder():
            needs, found = self.inspect()
            can_run = project.outcome == found[0].outcome == "passed"
            for check in chain(build_checks, [project], found, self.run(needs) if can_run else []):
                self.context.print(f"{check.title}: {check.outcome}. {check.detail}")
                checks.append(check)
        status, summary = _verdict(checks, self.recipe)
        verification = Verification(
            status=status,
            summary=summary,
            checks=tuple(checks),
            needs=needs,
            requirements=variants.requirements(self.recipe),
            installed=tuple(f"{name}=={version}" for name, version in self.installed.items()),
            postponed=self.is_postponed,
            machine=_described(self.hardware),
            chosen_cpu=self.chosen_cpu,
        )
        self.context.print(f"{verification.label}. {summary}")
        return verification

    def inspect(self) -> tuple[Needs, list[Check]]:
        """What can be told without running it. The first check is that of its tags."""
        recipe, context, own_compiler = self.recipe, self.context, self.stamp.own_compiler
        checks = [labelling.check_tags(self.info, recipe)]
        needs = self.stamp.needs(self.info)
        if not binaries.can_read(recipe):
            detail = "Only Linux wheels are read, and on Linux."
            return needs, [*checks, Check.of("floors", "skipped", detail)]
        folder = self.folder / "libraries"
        try:
            libraries = binaries.unpack(self.wheel, folder, context)
        except BadInput as error:
            return needs, [Check.of("install", "failed", error.message)]
        required = binaries.RequiredVersions.of(libraries)
        checks.append(required.check(None if own_compiler else recipe.oldest_system))
        checks.append(binaries.check_paths(libraries, self.record.toolchain_roots))
        checks.append(binaries.check_needed(libraries, recipe, own_compiler=own_compiler))
        needs = needs.model_copy(update={"glibc": required.glibc, "glibcxx": required.glibcxx})
        if cuda := recipe.cuda:
            needs, check = gpu.read_code(libraries, folder, self.cuobjdump, cuda, needs, context)
            checks.append(check)
        cache.remove_tree(folder)
        return needs, checks

    def run(self, needs: Needs) -> Iterator[Check]:
        """Installs it, and runs its smoke test. In a record, that check is named "trial"."""
        recipe, context, host = self.recipe, self.context, self.hardware
        demands = fit.Demands.of(recipe, needs)
        if self.chosen_cpu:
            host = host.model_copy(update={"cpu_flags": ()})
        if obstacle := next(fit.host_problems(demands, host), None) or binaries.host_problem(needs):
            yield Check.of("trial", "skipped", obstacle)
            return
        try:
            python = packages.find_python(recipe.python, context)
            wheelhouse = self.wheel.parent  # which holds no package
            if not self.is_canary:
                wheelhouse = packages.wheelhouse(python, recipe, self.info, context)
        except BuildFailure as error:
            is_at_fault = isinstance(error, packages.Unsatisfiable)
            self.is_postponed = isinstance(error, DownloadFailed) and error.transient
            yield Check.of("install", "failed" if is_at_fault else "skipped", error.message)
            return
        venv = Venv(self.folder / "venv", python, context)
        yield (installation := self._install(venv, wheelhouse))
        if installation.outcome != "passed":
            return

        smoke_test = "canary" if self.is_canary else recipe.product.smoke_test
        if self.chosen_cpu:
            yield emulation.check_on(self.chosen_cpu, venv, smoke_test, recipe)
            return
        result = venv.run_smoke_test(smoke_test, env=gpu.HIDDEN, with_cuda=recipe.cuda)
        if result.passed:
            yield Check.of("trial", "passed", result.passed)
            yield emulation.prove_level(demands, venv, smoke_test, recipe)
            if recipe.cuda and not self.is_canary:
                yield gpu.check_on_gpu(venv, recipe, demands, self.hardware)
        elif recipe.cuda and (lacking := gpu.lacking_library(result.output)):
            yield Check.of("trial", "skipped", lacking)
        else:
            yield self._failure("trial", result, result.why)

    def _install(self, venv: Venv, wheelhouse: Path) -> Check:
        wanted = install_lines.requirements(self.info.project, str(self.info.version), self.recipe)
        result = venv.install(self.wheel, wheelhouse, wanted[:1] if self.is_canary else wanted)
        if result.status != 0:
            return self._failure("install", result, f"pip could not install it. {result.why}")
        self.installed = venv.versions()  # before any of the wheel's code has run
        self.installed.pop(self.info.project, None)
        beside = ", ".join(f"{name} {version}" for name, version in self.installed.items())
        detail = f"pip installed {wanted[0]} into a new environment"
        return Check.of("install", "passed", f"{detail}, with {beside or 'nothing else'}.")

    def _failure(self, name: CheckName, result: Result, detail: str) -> Check:
        self.is_postponed = result.lacked_resources
        if result.lacked_resources:
            return Check.of(name, "skipped", f"This machine lacked memory or disk. {result.why}")
        return Check.of(name, "failed", detail)


def _progress_printer(context: RunContext) -> OnProgress:
    printed_at = time.monotonic()

    def on_progress(share: float) -> None:
        nonlocal printed_at
        context.check()
        if time.monotonic() - printed_at > 5:
            context.print(f"Labelling the wheel: {share:.0%}")
            printed_at = time.monotonic()

    return on_progress


def _has_stamp(wheel: Path, stamp: Stamp, build_tag: int) -> bool:
    is_ours = f"-{build_tag}_" in wheel.name
    return is_ours and labelling.stamp_in(archive.read(wheel)) == stamp.published()


def _verdict(checks: Sequence[Check], recipe: Recipe) -> tuple[Status, str]:
    if failed := next((check for check in checks if check.outcome == "failed"), None):
        return "failed", storable_text(f"{failed.title}: {failed.detail}")
    by_name = {check.name: check for check in checks}
    smoke_test = by_name.get("trial") or by_name["install"]
    if smoke_test.outcome != "passed":
        return "not-run-here", smoke_test.detail
    if not recipe.cuda:
        return "verified", smoke_test.detail
    on_gpu = by_name.get("gpu")
    if on_gpu and on_gpu.outcome == "passed":
        return "verified", on_gpu.detail
    reason = on_gpu.detail if on_gpu else "No GPU is tested under emulation."
    return "gpu-not-run", storable_text(f"It ran only on the CPU. {reason}")


def _described(hardware: Hardware) -> str:
    gpus = dict.fromkeys(each.name for each in hardware.gpus)
    parts = (platform.node(), hardware.cpu_model or hardware.arch, *gpus)
    return storable_text(", ".join(filter(None, parts)))
