"""Chooses and downloads a wheel's dependencies, with the pip of the trial's own Python.

That happens outside the sandbox, on the word of a wheel that a user's code may have made. So no
address is followed, and no package's setup.py runs unless it is named here.
"""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from builds.core import versions
from builds.core.errors import BuildFailure
from builds.recipes import lookup
from builds.recipes.recipe import Recipe
from builds.worker import downloads, pypi
from builds.worker.run_context import RunContext

# What older releases depend on, at versions that were published only as source.
ALWAYS_FROM_SOURCE = ("clang", "functools32", "html5lib")
AT_TIMES_FROM_SOURCE = (
    "absl-py", "future", "gast", "markdown", "opt-einsum", "termcolor", "wrapt",
)  # fmt: skip
MISSING = re.compile(r"No matching distribution found for ([\w.-]+)")
# pip reports a package without a fitting wheel as a conflict, if more than one line asks for it.
IN_CONFLICT = re.compile(
    r"(?m)^ +(?:The user requested(?: \(constraint\))?|.* depends on) ([\w.-]+)"
)
RETRY_SECONDS = (2, 10)
# pip asks a module of this name which manylinux wheels suit the system (PEP 600).
MANYLINUX = "def manylinux_compatible(major, minor, arch):\n    return (major, minor) <= {}\n"


class Unsatisfiable(BuildFailure):
    """The fault lies with the wheel, not with this machine."""

    def __init__(self, message: str) -> None:
        super().__init__("unsatisfiable", message)


class Limits(NamedTuple):
    """The install line repeats what pip chooses here, on a system that may be older than this."""

    ceilings: tuple[str, ...] = ()
    glibc: str = ""


def limits(recipe: Recipe) -> Limits:
    is_linux = recipe.target.system == "linux"
    return Limits(lookup.ceilings(recipe), recipe.oldest_system.glibc if is_linux else "")


def gather(
    python: Path, folder: Path, recipe: Recipe, wanted: Sequence[str], context: RunContext
) -> None:
    """Fills `folder` with wheels. The limits give way where the wheel's own requirements must."""
    strict = limits(recipe)
    *first, last = dict.fromkeys([strict, Limits(strict.ceilings), Limits()])
    for each in first:
        try:
            return _gather(python, folder, wanted, each, RunContext(cancelled=context.cancelled))
        except downloads.DownloadFailed:
            raise
        except BuildFailure:
            for file in folder.iterdir():
                file.unlink()
    return _gather(python, folder, wanted, last, context)


def copy(
    python: Path, source: Path, folder: Path, wanted: Sequence[str], context: RunContext
) -> bool:
    """Whether an earlier download held all that is wanted."""
    offline = ["--no-index", "--find-links", str(source)]
    return _pip_wheel(python, folder, offline, wanted, {}, context) is None


def _gather(
    python: Path, folder: Path, wanted: Sequence[str], within: Limits, context: RunContext
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")
        constraints.write_text("\n".join(within.ceilings), encoding="utf-8")
        if within.glibc:
            module = MANYLINUX.format(tuple(versions.numbers(within.glibc)[:2]))
            Path(scratch, "_manylinux.py").write_text(module, encoding="utf-8")
        _retry(
            python,
            folder,
            [f"--constraint={constraints}"],
            wanted,
            {"PYTHONPATH": scratch},
            context,
        )


def _retry(
    python: Path,
    folder: Path,
    options: Sequence[str],
    wanted: Sequence[str],
    variables: Mapping[str, str],
    context: RunContext,
) -> None:
    from_source = list(ALWAYS_FROM_SOURCE)
    pauses = list(RETRY_SECONDS)
    while True:
        given = [*options, *(f"--no-binary={name}" for name in from_source)]
        if (outcome := _pip_wheel(python, folder, given, wanted, variables, context)) is None:
            return
        error, output = outcome
        missing = MISSING.search(output)
        named = missing or IN_CONFLICT.search(output)
        name = canonicalize_name(named[1]) if named else ""
        if isinstance(error, downloads.DownloadFailed):
            if not pauses:
                raise error
            context.wait(pauses.pop(0))
        elif name in AT_TIMES_FROM_SOURCE and name not in from_source:
            from_source.append(name)
        else:
            context.print(output)
            conflict = re.search(r"Cannot install .*", output)
            # NVIDIA's packages are our addition, so an index without them is not the wheel's fault.
            if (cause := missing or conflict) and not name.startswith("nvidia-"):
                raise Unsatisfiable(f"Its requirements cannot be met: {cause[0]}")
            raise error


def _pip_wheel(
    python: Path,
    folder: Path,
    options: Sequence[str],
    wanted: Sequence[str],
    variables: Mapping[str, str],
    context: RunContext,
) -> tuple[BuildFailure, str] | None:
    """The failure and pip's output, if it failed. Some failures are expected, so none is logged."""
    output = bytearray()
    argv = ["wheel", "--wheel-dir", str(folder), "--only-binary=:all:", *options, "--", *wanted]
    try:
        pypi.run_pip(python, argv, RunContext(output.extend, context.cancelled), variables)
    except BuildFailure as error:
        return error, output.decode(errors="replace")
    return None
