"""Where a build's tools can be had, and the programs, memory and disk that it needs."""

from functools import cache
from typing import Literal

from builds.recipes import versions
from builds.recipes.catalog.loading import Entry, Span, covers, table
from builds.recipes.catalog.release_table import release
from builds.recipes.compilers import Compiler
from builds.recipes.recipe import Platform, Recipe, Route

BazelOrigin = Literal["releases", "conda", "npm"]
BAZEL_RELEASES: str = table("tools")["releases"]["address"]


class Program(Entry):
    name: str
    reason: str
    releases: Span = "any"
    platforms: tuple[str, ...] = ()
    route: Route = "bazel"
    feature: str | None = None  # only where this one is on
    is_for_cuda_toolchain: bool = False  # only where CUDA is built with a local compiler
    path: str | None = None  # where it must be, if PATH is not searched
    conda: str | None = None  # the conda-forge package that holds it


class Resources(Entry):
    """In GiB."""

    job: float  # the memory of a large compile
    median_job: float
    server: float
    disk: float
    least_disk: float


def bazel_origins(version: str, platform: Platform) -> tuple[BazelOrigin, ...]:
    tools = table("tools")
    has: dict[BazelOrigin, bool] = {
        "releases": versions.within(version, tools["releases"]["bazel"].get(platform, "")),
        "conda": version in tools["conda"]["bazel"].get(platform, ()),
        "npm": version in tools["npm"]["bazel"].get(platform, ()),
    }
    return tuple(origin for origin, found in has.items() if found)


def bazels_in_registries(platform: Platform) -> list[str]:
    """Oldest first."""
    lists = (table("tools")[registry]["bazel"].get(platform, ()) for registry in ("conda", "npm"))
    return sorted((version for listed in lists for version in listed), key=versions.numbers)


def conda_has(tool: str, version: str, platform: Platform) -> bool:
    """For python, gcc, clang, cuda and cudnn. A bare major version means any of its own."""
    span = table("tools")["conda"].get(tool, {}).get(platform, "")
    spelt_out = [version] if "." in version else [f"{version}.{minor}" for minor in range(10)]
    return any(versions.within(one, span) for one in spelt_out)


def conda_has_compiler(name: str, platform: Platform) -> bool:
    compiler = Compiler.named(name)
    return conda_has(compiler.family, compiler.version, platform)


@cache
def all_programs() -> tuple[Program, ...]:
    return tuple(Program(**row) for row in table("tools")["programs"])


def programs_needed(recipe: Recipe) -> list[Program]:
    if recipe.package == "tflite-runtime":
        return []
    brings_compiler = release(recipe.tensorflow).has_its_own_compiler_for(recipe)
    has_cuda_toolchain = recipe.cuda is not None and not brings_compiler
    return [
        program
        for program in all_programs()
        if program.route == recipe.route
        and versions.within(recipe.tensorflow, program.releases)
        and covers(program.platforms, recipe.platform)
        and (program.feature is None or recipe.features.get(program.feature))
        and (has_cuda_toolchain or not program.is_for_cuda_toolchain)
    ]


def resources(recipe: Recipe) -> Resources:
    is_small = recipe.package == "tflite-runtime" or recipe.route == "makefile"
    kind = "lite" if is_small else "cuda" if recipe.cuda else "full"
    return Resources(**table("tools")["resources"][kind])
