"""Where a build's tools can be installed from, and the programs, memory and disk that it needs."""

from functools import cache
from typing import Literal

from builds.catalog.compilers import Compiler
from builds.catalog.loading import Entry, Span, table
from builds.catalog.platform_table import Route
from builds.core import versions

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


def bazel_origins(version: str, platform: str) -> tuple[BazelOrigin, ...]:
    tools = table("tools")
    has: dict[BazelOrigin, bool] = {
        "releases": versions.within(version, tools["releases"]["bazel"].get(platform, "")),
        "conda": version in tools["conda"]["bazel"].get(platform, ()),
        "npm": version in tools["npm"]["bazel"].get(platform, ()),
    }
    return tuple(origin for origin, found in has.items() if found)


def bazels_in_registries(platform: str) -> list[str]:
    """Oldest first."""
    lists = (table("tools")[registry]["bazel"].get(platform, ()) for registry in ("conda", "npm"))
    return sorted((version for listed in lists for version in listed), key=versions.numbers)


def conda_has(tool: str, version: str, platform: str) -> bool:
    """For python, gcc, clang, cuda and cudnn. A bare major version means any of its own."""
    span = table("tools")["conda"].get(tool, {}).get(platform, "")
    spelt_out = [version] if "." in version else [f"{version}.{minor}" for minor in range(10)]
    return any(versions.within(one, span) for one in spelt_out)


def conda_has_compiler(name: str, platform: str) -> bool:
    compiler = Compiler.named(name)
    return conda_has(compiler.family, compiler.version, platform)


@cache
def all_programs() -> tuple[Program, ...]:
    return tuple(Program(**row) for row in table("tools")["programs"])


def resources(kind: str) -> Resources:
    return Resources(**table("tools")["resources"][kind])
