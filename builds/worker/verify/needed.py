"""Finds libraries that a Linux wheel is linked to, and that its users will not have."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import PurePosixPath

from builds.products.verification import Check
from builds.recipes.recipe import Recipe
from builds.worker.verify.binaries import Library

# Parts of glibc and of GCC's run time, and zlib, which manylinux lets a wheel take for granted.
EVERYWHERE = re.compile(
    r"(ld-linux[\w-]*|lib(c|m|mvec|dl|rt|pthread|util|anl|nsl|resolv|gcc_s|stdc\+\+|atomic|z))"
    r"\.so\.\d+"
)
# Every distribution has these, though a small image may lack them.
USUAL = r"lib(gomp|crypt)\.so\.1"
# What a recipe's choice asks its users to install.
CUDA = r"lib(cu[a-z]|nccl|nv).*"
BY_FEATURE = {
    "rocm": r"lib(amd|hip|hsa|hc_|mcwamp|MIOpen|rccl|roc).*",
    "opencl": r"lib(OpenCL|ComputeCpp).*",
    "verbs": r"lib(ibverbs|rdmacm).*",
    "gdr": r"lib(ibverbs|rdmacm).*",
    "mpi": r"libmpi.*",
}


def check(libraries: Sequence[Library], recipe: Recipe, *, own_compiler: bool) -> Check:
    """An import does not show this: it loads only some libraries, and on a better-stocked system.

    With the worker's own compiler or a user's own flags, whatever this machine has may be meant.
    """
    shipped = {PurePosixPath(library.name).name for library in libraries}
    lacking = {
        name: library.name
        for library in reversed(libraries)
        for name in library.needed
        if PurePosixPath(name).name not in shipped and not EVERYWHERE.fullmatch(name)
    }
    if not lacking:
        return Check.of("needed-libraries", "passed", "It holds all that a plain Linux lacks.")
    expected = [USUAL, *(BY_FEATURE[name] for name in BY_FEATURE if recipe.features.get(name))]
    expected += [CUDA] if recipe.cuda else []
    may_be_meant = own_compiler or recipe.compiler_flags or recipe.bazel_flags or recipe.patches
    here = _on_this_machine() if may_be_meant else set()
    faults = [
        f"{needer} needs {name}, which the wheel does not hold."
        for name, needer in sorted(lacking.items())
        if name not in here and not re.fullmatch("|".join(expected), name)
    ]
    if faults:
        remedy = "Link it statically, or have it packaged."
        return Check.of("needed-libraries", "failed", " ".join([*faults, remedy]))
    detail = f"The machine that runs it must have {', '.join(sorted(lacking))}."
    return Check.of("needed-libraries", "noted", detail)


def _on_this_machine() -> set[str]:
    try:
        listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, check=False).stdout
    except OSError:
        return set()
    return set(re.findall(r"(?m)^\s+(\S+) \(", listing.decode(errors="replace")))
