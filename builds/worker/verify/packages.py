"""The Python of a trial, and the packages that a wheel depends on.

They are downloaded outside the sandbox, on the word of a wheel that a user's code may have made.
So no address is followed, and no package's setup.py runs unless it is named here.
"""

import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from builds.errors import BuildFailure
from builds.recipes import variants, versions
from builds.recipes.recipe import Recipe
from builds.wheels.archive import WheelInfo
from builds.worker import cache, conda, downloads, pypi, toolchains
from builds.worker.job import Job

# What older releases depend on, at versions that were published only as source.
FROM_SOURCE = (
    "absl-py", "clang", "functools32", "future", "gast", "html5lib", "markdown", "opt-einsum",
    "termcolor", "wrapt",
)  # fmt: skip
MISSING = re.compile(r"No matching distribution found for ([\w.-]+)")
RETRY_SECONDS = (2, 10)
IMPORT_PIP = (
    "import argparse, ctypes, pip._internal.cli.main, pip._internal.commands.install, venv, "
    "pip._internal.commands.wheel, pip._internal.resolution.resolvelib.resolver, "
    "pip._internal.metadata.importlib"
)
LOCATE = (
    "import json, os, sys, pip; print(json.dumps("
    "[getattr(sys, 'base_prefix', sys.prefix), getattr(sys, '_base_executable', sys.executable), "
    "os.path.dirname(os.path.dirname(pip.__file__))]))"
)


class Unsatisfiable(BuildFailure):
    """The fault lies with the wheel, not with this machine."""

    def __init__(self, message: str) -> None:
        super().__init__("unsatisfiable", message)


@dataclass(frozen=True)
class Python:
    version: str
    with_pip: Path  # an interpreter that can run pip
    prefix: Path
    program: Path  # the bare interpreter, relative to `prefix`
    pip_folder: Path  # holds the package `pip`


def find_python(version: str, job: Job) -> Python:
    """conda-forge's, as in a build. Where that cannot be had, the machine's own."""
    version = versions.series(version)
    try:
        tool = toolchains.python(version, job)
    except BuildFailure:
        if own := _own_python(version):
            return own
        raise
    libraries = ("Lib/site-packages", f"lib/python{version}/site-packages")
    pip_folder = next(tool.folder / name for name in libraries if (tool.folder / name).is_dir())
    program = Path(toolchains.PYTHON)
    if not (pip_folder / "pip" / "_internal" / "__pycache__").exists():
        # conda's Python has no usable bytecode, and in the sandbox it cannot write any. Each
        # trial would spend seconds compiling pip.
        argv = [str(tool.folder / program), "-E", "-s", "-c", IMPORT_PIP]
        subprocess.run(argv, cwd=tool.folder, capture_output=True, check=False)
    return Python(version, tool.folder / program, tool.folder, program, pip_folder)


def _own_python(version: str) -> Python | None:
    if not (found := shutil.which(f"python{version}")):
        return None
    try:
        said = subprocess.check_output([found, "-E", "-c", LOCATE], timeout=60, cwd=Path.home())
        prefix, program, pip_folder = (Path(path).resolve() for path in json.loads(said))
        return Python(version, Path(found), prefix, program.relative_to(prefix), pip_folder)
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


def prefetch(recipe: Recipe, job: Job) -> None:
    """Caches what verification will need, for a worker without a network.

    The wheel is not built yet, so the official one of that release says what it will depend on.
    """
    if recipe.route == "makefile":
        return
    python = find_python(recipe.python, job)
    beside = variants.requirements(recipe)

    def make(folder: Path) -> None:
        job.say("Downloading the packages that the wheel will depend on")
        if recipe.package == "tflite-runtime":
            _gather(python, folder, ("numpy", *beside), job)
            return
        try:
            _gather(python, folder, (f"tensorflow=={recipe.tensorflow}", *beside), job)
        except Unsatisfiable as error:
            job.say(f"NOTE: Without a network, this wheel may stay untried. {error.message}")
            _gather(python, folder, ("numpy", *beside), job)
        for official in folder.glob("tensorflow-*.whl"):
            official.unlink()

    cache.entry("wheelhouses", _prefetched_name(recipe), make, job)


def wheelhouse(python: Python, recipe: Recipe, info: WheelInfo, job: Job) -> Path:
    """A folder with all that the install line needs, but for the wheel."""
    wanted = sorted({*_declared(info), *variants.requirements(recipe)})
    prefetched = cache.location("wheelhouses", _prefetched_name(recipe))

    def make(folder: Path) -> None:
        if not wanted:
            return
        job.say(f"Downloading {', '.join(wanted)}")
        if prefetched.is_dir():
            offline = ["--no-index", "--find-links", str(prefetched)]
            if _pip_wheel(python, folder, offline, wanted, job) is None:
                return
        try:
            _gather(python, folder, wanted, job)
        except Unsatisfiable as error:
            if recipe.platform == "linux-x86_64":
                raise
            # Elsewhere, h5py and the like may have no wheel, and users compile them.
            raise BuildFailure("python-packages-unavailable", error.message) from error

    name = cache.key("trial", conda.MACHINE, python.version, wanted)
    return cache.entry("wheelhouses", name, make, job)


def _prefetched_name(recipe: Recipe) -> str:
    release = (recipe.tensorflow, recipe.package, versions.series(recipe.python))
    return cache.key("prefetched", conda.MACHINE, release, variants.requirements(recipe))


def _declared(info: WheelInfo) -> list[str]:
    found = []
    for line in info.requires:
        try:
            requirement = Requirement(line)
        except InvalidRequirement as error:
            raise Unsatisfiable(f"Its requirement {line!r} cannot be read.") from error
        if requirement.marker and re.search(r"\bextra\b", str(requirement.marker)):
            continue
        # pip takes a name that ends like an archive for a file on this machine.
        if requirement.url or re.search(r"\.(whl|zip|t[a-z]z2?|tar(\.\w+)?)$", requirement.name):
            raise Unsatisfiable(f"It requires {line!r}, which is no package of an index.")
        found.append(str(requirement))
    return found


def _gather(python: Python, folder: Path, wanted: Sequence[str], job: Job) -> None:
    from_source: list[str] = []
    pauses = list(RETRY_SECONDS)
    while True:
        options = [f"--no-binary={name}" for name in from_source]
        if (outcome := _pip_wheel(python, folder, options, wanted, job)) is None:
            return
        error, output = outcome
        name = canonicalize_name(missing[1]) if (missing := MISSING.search(output)) else ""
        if isinstance(error, downloads.DownloadFailed):
            if not pauses:
                raise error
            job.wait(pauses.pop(0))
        elif name in FROM_SOURCE and name not in from_source:
            from_source.append(name)
        else:
            job.say(output)
            conflict = re.search(r"Cannot install .*", output)
            # NVIDIA's packages are our addition, so an index without them is not the wheel's fault.
            if (cause := missing or conflict) and not name.startswith("nvidia-"):
                raise Unsatisfiable(f"Its requirements cannot be met: {cause[0]}")
            raise error


def _pip_wheel(
    python: Python, folder: Path, options: Sequence[str], wanted: Sequence[str], job: Job
) -> tuple[BuildFailure, str] | None:
    """The failure and pip's output, if it failed. Some failures are expected, so none is logged."""
    output = bytearray()
    argv = ["wheel", "--wheel-dir", str(folder), "--only-binary=:all:", *options, "--", *wanted]
    try:
        pypi.run_pip(python.with_pip, argv, Job(output.extend, job.cancelled))
    except BuildFailure as error:
        return error, output.decode(errors="replace")
    return None
