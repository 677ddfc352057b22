"""Releases, versions of tools, compilers, CPUs and platforms."""

import re
from collections.abc import Mapping
from typing import get_args

from builds import catalog
from builds.catalog import Route
from builds.catalog.product_table import Package
from builds.core import versions
from builds.recipes.parsing.plain import InvalidValue, choice, shown, squeezed, word, words

DOTTED = r"[0-9]{1,4}(?:[.,][0-9]{1,5}){0,3}"
DEVELOPMENT_BRANCHES = ("master", "main", "nightly", "head")

# By year: Visual Studio's own number, its toolsets and its compilers.
MSVC = {
    "2015": "14.0, 19.0",
    "2017": "15, 14.1, 14.10-14.19, 19.1, 19.10-19.19",
    "2019": "16, 14.2, 14.20-14.29, 19.2, 19.20-19.29",
    "2022": "17, 14.3, 14.30-14.49, 19.3, 19.30-19.49",
    "2026": "18, 14.50-14.59, 19.50-19.59",
}
IOS_ARCHITECTURES = ("arm64", "armv7", "armv7s", "i386", "x86_64")


def dotted(value: object, names: str, example: str) -> str:
    """A version, after one of `names` (a pattern) or a "v"."""
    match = re.fullmatch(rf"(?:{names})?[ _=-]*v? ?({DOTTED})(?:\.x|\.\*)?", word(value))
    if not match:
        raise InvalidValue(f"{shown(value)} is not a version such as {example}.")
    return ".".join(map(str, versions.numbers(match[1].replace(",", "."))))


def is_development_branch(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() in DEVELOPMENT_BRANCHES


def tensorflow(value: object) -> str:
    """A whole version, such as 2.15.1 or 2.5.0-rc2. A series means its last patch release."""
    newest = catalog.releases()[-1]
    if is_development_branch(value):
        major, minor = versions.numbers(newest.series)
        return f"{major}.{minor + 1}.0"
    if word(value) == "latest":
        return newest.last
    base, candidate = re.split(r"[ .-]?(?=rc ?[0-9]{1,2}$)|$", word(value), maxsplit=1)
    try:
        version = dotted(base, r"(?:tensorflow|tf)?[ _=-]*r?", "2.15.1")
    except InvalidValue:
        hint = "For a branch or a commit, name its release here and give source.git and source.ref."
        raise InvalidValue(f"{shown(value)} is not a release such as 2.15.1. {hint}") from None
    release = _release_of(version, value)
    if candidate:
        return f"{versions.first(version, 3)}-{candidate.replace(' ', '')}"
    if version == release.series:
        return release.last
    # The first releases of 1.13 and 2.16 were numbered .1, and are often cited as .0.
    return max(version, release.first, key=versions.numbers)


def _release_of(version: str, typed: object) -> catalog.Release:
    if version.count(".") not in (1, 2):
        raise InvalidValue(f"{shown(typed)} is not a release such as 2.15 or 2.15.1.")
    release = catalog.find_release(version)
    if release is None:
        known = catalog.releases()
        raise InvalidValue(
            f"There is no TensorFlow {versions.series(version)} among the releases from "
            f"{known[0].series} to {known[-1].series}."
        )
    if isinstance(typed, float) and f"{version}0" in (one.series for one in catalog.releases()):
        raise InvalidValue(f"The number {version} may mean {version} or {version}0. Quote it.")
    return release


def python(value: object) -> str:
    version = dotted(value, "cpython|python|py|cp", "3.11")
    if "." not in version and len(version) > 1:
        version = f"{version[0]}.{int(version[1:])}"
    if version == "3.1" and isinstance(value, float):
        return "3.10"
    if "." not in version:
        raise InvalidValue(f"Python {version} is not exact enough. Name a version such as 3.11.")
    if versions.series(version) not in catalog.PYTHONS:
        hint = " Did you mean 3.10?" if version == "3.1" else ""
        raise InvalidValue(f"No release of TensorFlow runs on Python {version}.{hint}")
    return versions.series(version)


def bazel(value: object) -> str:
    version = dotted(value, "bazel", "6.5.0")
    if version.count(".") > 2:
        raise InvalidValue(f"{shown(value)} is not a version such as 6.5.0.")
    return version


def cuda(value: object) -> str:
    return dotted(value, "cuda(?: toolkit)?", "12.2")


def cudnn(value: object) -> str:
    if value == 9.1:
        raise InvalidValue("The number 9.1 may mean 9.1 or 9.10. Quote it.")
    return dotted(value, "cudnn", "8.9")


def compiler(value: object) -> str:
    """gcc-N[.N], clang-N, msvc-YEAR or system; or a bare family, for the caller to complete."""
    text = word(value)
    if text in ("system", "cc") or "xcode" in text or text.startswith("apple"):
        return "system"
    families = r"(gcc|g\+\+|gnu)|(clang\+\+|clang-cl|clang|llvm)|(msvc|vs|visual ?studio)"
    match = re.fullmatch(rf"(?:{families})(?:[ _=-]*v?({DOTTED})(?:[ -]?update[ -]?\d)?)?", text)
    if not match:
        raise InvalidValue(
            f"{shown(value)} is not a compiler. Write gcc-11, clang-17, msvc-2019 or system."
        )
    family = "gcc" if match[1] else "clang" if match[2] else "msvc"
    if not match[4]:
        return family
    version = match[4].replace(",", ".")
    if family == "msvc":
        return f"msvc-{_visual_studio_year(version)}"
    return f"{family}-{versions.first(version, 2 if family == 'gcc' and '.' in version else 1)}"


def _visual_studio_year(version: str) -> str:
    for year, span in MSVC.items():
        if versions.within(versions.series(version), f"{year}, {span}"):
            return year
    raise InvalidValue(f"There is no MSVC {version}. The years are {', '.join(MSVC)}.")


def cpu(value: object) -> str:
    name = re.sub(r"^-?m(arch|cpu) ?= ?|^/arch:", "", word(value))
    name = re.sub(r"[ _]", "-", name)
    name, plus, extensions = name.partition("+")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]{0,79}", name + plus + extensions):
        raise InvalidValue(f"{shown(value)} is not a name for -march, such as x86-64-v3.")
    known = catalog.cpu(name) or catalog.cpu(name.replace("-", ""))
    return (known.name if known else name) + plus + extensions


def package(value: object) -> str:
    return _by_name_or_alias(value, catalog.packages())


def platform(value: object) -> str:
    return _by_name_or_alias(value, catalog.platforms())


def _by_name_or_alias(value: object, rows: Mapping[str, Package | catalog.Platform]) -> str:
    aliases = {squeezed(alias): name for name, row in rows.items() for alias in row.aliases}
    return choice(value, rows, aliases)


def route(value: object) -> Route:
    aliases: dict[str, Route] = {"make": "makefile"}
    return choice(value, get_args(Route), aliases)


def cxx_standard(value: object) -> str:
    match = re.fullmatch(
        r"(?:-std=|/std:)?(c|gnu)?(?:\+\+|xx|pp)? ?(11|14|17|1z|20|23)", word(value)
    )
    if not match:
        raise InvalidValue(f"{shown(value)} is not a C++ standard such as c++17.")
    return f"{match[1] or 'c'}++{match[2].replace('1z', '17')}"


def cuda_compiler(value: object) -> str:
    return choice(value, ("nvcc", "clang"))


def cures(value: object) -> tuple[str, ...]:
    return tuple(sorted({choice(name, catalog.cures()) for name in words(value)}))


def ios_architectures(value: object) -> tuple[str, ...]:
    return tuple(sorted({choice(name, IOS_ARCHITECTURES) for name in words(value)}))
