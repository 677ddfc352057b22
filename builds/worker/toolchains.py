"""Executes Install steps: each tool is locked, installed once, and shared read-only."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from builds.plans.steps import Install, Run
from builds.protocol.events import LockedPackage
from builds.worker import archives, cache, conda, network, npm, pypi, sandbox
from builds.worker.commands import run_step
from builds.worker.files import Files, copy_tree
from builds.worker.run_context import RunContext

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

    def make(draft: Path) -> None:
        if records:
            conda.install(records, draft, cache.location("tools", name), context)
        if packed:
            _unpack_npm(packed, draft, context)
        if wheels:
            offline = ["--no-index", "--find-links", str(wheels), "--no-warn-script-location"]
            pypi.run_pip(draft / PYTHON, ["install", *offline, "--", *(pins or step.pip)], context)
        _set_up(step, draft, context)

    if cache.is_recording():  # a bundle holds the ingredients, even of a tool that is installed
        conda.fetch(records, context)
        _obtain_setup_files(step, context)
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
        alone += [
            one for one in conda.solve([exact.pop(name, spec)], context) if one["name"] == name
        ]
    return conda.solve(list(exact.values()) or step.conda, context) + alone if step.conda else []


def _unpack_npm(packed: Path, draft: Path, context: RunContext) -> None:
    with tempfile.TemporaryDirectory(dir=draft.parent, prefix=".npm-") as scratch:
        archives.unpack(packed, Path(scratch), context)
        copy_tree(archives.top_folder(Path(scratch), None), draft)


def _obtain_setup_files(step: Install, context: RunContext) -> None:
    files = Files({"DEBIAN_MIRROR": network.debian_mirror() or ""}, {}, context)
    for each in step.setup:
        if each.type == "fetch":
            files.obtain(each)


def _set_up(step: Install, draft: Path, context: RunContext) -> None:
    """Setup steps address the tool as $TOOLS/<name>, so it is lent that name meanwhile."""
    if not step.setup:
        return
    scratch = Path(tempfile.mkdtemp(dir=draft.parent, prefix=".setup-"))
    tools = scratch / "tools"
    tools.mkdir()
    draft.rename(tools / step.name)
    try:
        mounts = {"tools": sandbox.Mount(tools, writable=True)}
        with sandbox.Sandbox(mounts, scratch / "tmp", context) as box:
            host = {"TOOLS": str(tools), "DEBIAN_MIRROR": network.debian_mirror() or ""}
            seen = {"TOOLS": box.path("tools"), "HOST_PATH": box.host_path}
            files = Files(host, seen, context)
            for each in step.setup:
                if isinstance(each, Run):
                    run_step(each, box, files)
                else:
                    files.execute(each)
        (tools / step.name).rename(draft)
    finally:
        cache.remove_tree(scratch)
