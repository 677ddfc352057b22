"""Executes Install steps: each tool is locked, installed once, and shared read-only."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from builds import catalog
from builds.core import versions
from builds.core.errors import BuildFailure
from builds.plans.steps import Install, Plan, Run
from builds.protocol.events import LockedPackage
from builds.recipes import changes
from builds.recipes.checks import check
from builds.recipes.recipe import Recipe
from builds.worker.fetching import archives
from builds.worker.run_context import RunContext
from builds.worker.running import sandbox
from builds.worker.running.commands import run_step
from builds.worker.source.files import Files, copy_tree
from builds.worker.storage import cache
from builds.worker.tools import conda, npm, pypi

PYTHON = "python.exe" if sys.platform == "win32" else "bin/python"


@dataclass(frozen=True)
class Tool:
    name: str
    folder: Path
    lock: tuple[LockedPackage, ...]


def install(step: Install, context: RunContext, pinned: Sequence[LockedPackage] = ()) -> Tool:
    """With `pinned`, exactly the packages of an earlier build."""
    records = _solve(step, pinned, context)
    pins = [f"{p.name}=={p.version}" for p in pinned if p.registry == "pypi"]
    lock = conda.locked(records)
    packed = None
    if step.npm:
        packed, package = npm.fetch(step.npm, context)
        lock += (package,)
    wheels = None
    if step.pip:
        version = next(p.version for p in lock if p.name == "python").rpartition(".")[0]
        bare = Install(title="", stage="toolchain", name="python", conda=step.conda)
        wheels = pypi.wheelhouse(
            lambda: install(bare, context).folder / PYTHON, version, pins or step.pip, context
        )
        lock += pypi.locked(wheels)
    setup = [each.model_dump(mode="json", exclude={"title", "remedy"}) for each in step.setup]
    name = f"{step.name}-{cache.key([package.sha256 for package in lock], setup)}"

    def make(folder: Path) -> None:
        if records:
            conda.install(records, folder, cache.location("tools", name), context)
        if packed:
            _unpack_npm(packed, folder, context)
        if wheels:
            offline = ["--no-index", "--find-links", str(wheels), "--no-warn-script-location"]
            pypi.run_pip(folder / PYTHON, ["install", *offline, "--", *(pins or step.pip)], context)
        _set_up(step, folder, context)

    if cache.is_recording():  # a bundle holds the ingredients, even of a tool that is installed
        conda.fetch(records, context)
        for each in step.setup:
            if each.type == "fetch":
                Files({}, {}, context).obtain(each)
    return Tool(step.name, cache.entry("tools", name, make, context), lock)


def python(version: str, context: RunContext) -> Tool:
    """A Python with pip and nothing else. Its interpreter is `folder / PYTHON`."""
    specs = (f"python={version}", "pip")
    return install(Install(title="", stage="toolchain", name="python", conda=specs), context)


def _solve(
    step: Install, pinned: Sequence[LockedPackage], context: RunContext
) -> list[conda.Record]:
    exact = {p.name: f"{p.name}=={p.version} {p.build}" for p in pinned if p.registry == "conda"}
    alone = []
    for spec in step.conda_alone:
        name = spec.split()[0]
        solved = conda.solve([exact.pop(name, spec)], context)
        alone += [record for record in solved if record["name"] == name]
    return conda.solve(list(exact.values()) or step.conda, context) + alone if step.conda else []


def _unpack_npm(packed: Path, folder: Path, context: RunContext) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".npm-") as scratch:
        archives.unpack(packed, Path(scratch), context)
        copy_tree(archives.top_folder(Path(scratch), None), folder)


def _set_up(step: Install, folder: Path, context: RunContext) -> None:
    """Setup steps address the tool as $TOOLS/<name>, so it is lent that name meanwhile."""
    if not step.setup:
        return
    scratch = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".setup-"))
    tools = scratch / "tools"
    tools.mkdir()
    folder.rename(tools / step.name)
    try:
        mounts = {"tools": sandbox.Mount(tools, writable=True)}
        with sandbox.Sandbox(mounts, scratch / "tmp", context) as box:
            seen = {"TOOLS": box.path("tools"), "HOST_PATH": sandbox.host_path()}
            files = Files({"TOOLS": str(tools)}, seen, context)
            for each in step.setup:
                if isinstance(each, Run):
                    run_step(each, box, files)
                else:
                    files.execute(each)
        (tools / step.name).rename(folder)
    finally:
        cache.remove_tree(scratch)


def with_available_cuda(
    recipe: Recipe, plan: Callable[[Recipe], Plan], context: RunContext
) -> Recipe:
    """A version that the user chose is never replaced."""
    if not _specs(plan(recipe)) or "version" in changes.minimal_data(recipe)["cuda"]:
        return recipe
    choices = {one.cuda.version: one for one in (recipe, *_near(recipe)) if one.cuda}

    def choose(folder: Path) -> None:
        failures = []
        for version, choice in choices.items():
            try:
                conda.solve(_specs(plan(choice)), context)
            except BuildFailure as failure:
                if failure.code != "tool-unavailable":
                    raise
                failures.append(failure)
            else:
                (folder / "version").write_text(version)
                return
        raise failures[0]

    # Kept as a lock is, so that later builds and an offline bundle get the same one.
    name = cache.key("cuda", conda.MACHINE, _specs(plan(recipe)), list(choices))
    return choices[(cache.entry("locks", name, choose, context) / "version").read_text()]


def _specs(plan: Plan) -> tuple[str, ...]:
    installs = (step for step in plan.steps if isinstance(step, Install))
    return next((step.conda for step in installs if step.name == "cuda"), ())


def _near(recipe: Recipe) -> Iterator[Recipe]:
    """Older ones first, as every driver that suits the default suits them too."""
    assert recipe.cuda
    wanted = versions.numbers(recipe.cuda.version)[:2]
    family = [one for one in catalog.toolkits() if versions.major(one) == wanted[0]]
    older = [one for one in reversed(family) if versions.numbers(one) < wanted]
    newer = [one for one in family if versions.numbers(one) > wanted]
    refused = {finding.code for finding in check(recipe, find_fixes=False).refusals}
    for version in older + newer:
        cuda = recipe.cuda.model_copy(update={"version": version})
        other = recipe.model_copy(update={"cuda": cuda})
        if {finding.code for finding in check(other, find_fixes=False).refusals} <= refused:
            yield other
