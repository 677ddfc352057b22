"""The Python of a trial, and the packages that a wheel depends on."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from builds.core import versions
from builds.core.errors import BuildFailure
from builds.products.wheels.archive import WheelInfo
from builds.recipes import variants
from builds.recipes.recipe import Recipe
from builds.worker import cache, conda, toolchains
from builds.worker.run_context import RunContext
from builds.worker.verify import download
from builds.worker.verify.download import Unsatisfiable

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


@dataclass(frozen=True)
class Python:
    version: str
    with_pip: Path  # an interpreter that can run pip
    prefix: Path
    program: Path  # the bare interpreter, relative to `prefix`
    pip_folder: Path  # holds the package `pip`


def find_python(version: str, context: RunContext) -> Python:
    """conda-forge's, as in a build. Where that cannot be had, the machine's own."""
    version = versions.series(version)
    try:
        tool = toolchains.python(version, context)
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


def prefetch(recipe: Recipe, context: RunContext) -> None:
    """Caches what verification will need, for a worker without a network.

    The wheel is not built yet, so the official one of that release says what it will depend on.
    """
    if recipe.route == "makefile":
        return
    python = find_python(recipe.python, context)
    beside = variants.requirements(recipe)

    def make(folder: Path) -> None:
        context.print("Downloading the packages that the wheel will depend on")
        if declared := recipe.product.dependencies:
            download.gather(python.with_pip, folder, recipe, (*declared, *beside), context)
            return
        try:
            download.gather(
                python.with_pip,
                folder,
                recipe,
                (f"tensorflow=={recipe.tensorflow}", *beside),
                context,
            )
        except Unsatisfiable as error:
            context.print(f"NOTE: Without a network, this wheel may stay untried. {error.message}")
            download.gather(python.with_pip, folder, recipe, ("numpy", *beside), context)
        for official in folder.glob("tensorflow-*.whl"):
            official.unlink()

    cache.entry("wheelhouses", _prefetched_name(recipe), make, context)


def wheelhouse(python: Python, recipe: Recipe, info: WheelInfo, context: RunContext) -> Path:
    """A folder with all that the install line needs, but for the wheel."""
    wanted = sorted({*_declared(info), *variants.requirements(recipe)})
    prefetched = cache.location("wheelhouses", _prefetched_name(recipe))

    def make(folder: Path) -> None:
        if not wanted:
            return
        context.print(f"Downloading {', '.join(wanted)}")
        if prefetched.is_dir() and download.copy(
            python.with_pip, prefetched, folder, wanted, context
        ):
            return
        try:
            download.gather(python.with_pip, folder, recipe, wanted, context)
        except Unsatisfiable as error:
            if recipe.platform == "linux-x86_64":
                raise
            # Elsewhere, h5py and the like may have no wheel, and users compile them.
            raise BuildFailure("python-packages-unavailable", error.message) from error

    name = cache.key("trial", conda.MACHINE, python.version, wanted, download.limits(recipe))
    return cache.entry("wheelhouses", name, make, context)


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
