"""Combinations that are known to fail. They are data: catalog/data/problems.toml."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from builds.recipes import catalog, versions
from builds.recipes.catalog.loading import Entry, Span, table
from builds.recipes.checks.findings import Finding, Fix, Level, listed, refuse, warn
from builds.recipes.checks.subject import Subject
from builds.recipes.recipe import Recipe, Route


class Remedy(Entry):
    label: str
    changes: dict[str, Any]


class Problem(Entry):
    """It arises where every condition that is given holds."""

    code: str
    level: Level
    field: str
    message: str  # may hold {release}, {python}, {compiler}, {cuda} and {cudnn}
    remedies: tuple[Remedy, ...] = ()

    releases: Span = "any"
    package: Literal["full", "lite", "any"] = "any"
    platforms: tuple[str, ...] = ()
    route: Route | None = None
    python: Span = "any"
    compilers: dict[str, Span] = {}  # by family
    new_glibc: bool = False  # the headers may be those of glibc 2.30 or later
    cxx_standard: Span | None = None
    cpu_level: Span | None = None  # of x86-64
    feature: str | None = None
    cuda: Span | None = None
    cudnn: Span | None = None
    capability: Span | None = None  # any of those chosen
    nvcc: bool = False

    # It is gone once the recipe has all of one of these. The first two are offered as fixes.
    cured_by_fixes: tuple[str, ...] = ()
    cured_by_bazel_flags: tuple[str, ...] = ()
    cured_by_override: str | None = None  # one with a checksum

    def arises_in(self, subject: Subject) -> bool:
        recipe, level = subject.recipe, subject.cpu.level if subject.cpu else None
        return (
            versions.within(recipe.tensorflow, self.releases)
            and self.package in ("any", "lite" if subject.is_lite else "full")
            and catalog.covers(self.platforms, recipe.platform)
            and self.route in (None, recipe.route)
            and versions.within(recipe.python, self.python)
            and _holds(recipe.cxx_standard, self.cxx_standard)
            and _holds(str(level) if level else None, self.cpu_level)
            and (not self.feature or recipe.features.get(self.feature, False))
            and self._compiler_fits(subject)
            and self._cuda_fits(recipe)
            and not self._is_cured(recipe)
        )

    def _compiler_fits(self, subject: Subject) -> bool:
        if self.new_glibc and not _may_have_new_glibc(subject):
            return False
        return not self.compilers or any(subject.compiler.is_in(*c) for c in self.compilers.items())

    def _cuda_fits(self, recipe: Recipe) -> bool:
        if (cuda := recipe.cuda) is None:
            return not (self.cuda or self.cudnn or self.capability or self.nvcc)
        return (
            _holds(cuda.version, self.cuda)
            and _holds(cuda.cudnn, self.cudnn)
            and any(_holds(one, self.capability) for one in cuda.capabilities)
            and (not self.nvcc or cuda.compiler == "nvcc")
        )

    def _is_cured(self, recipe: Recipe) -> bool:
        return any(
            needed and set(needed) <= set(given)
            for needed, given in (
                (self.cured_by_fixes, recipe.fixes),
                (self.cured_by_bazel_flags, recipe.bazel_flags),
            )
        ) or any(one.sha256 and one.name == self.cured_by_override for one in recipe.overrides)

    def fixes_for(self, recipe: Recipe) -> Iterator[Fix]:
        for field, noun, cure in (
            ("fixes", "Apply", self.cured_by_fixes),
            ("bazel_flags", "Add", self.cured_by_bazel_flags),
        ):
            if cure:
                together = list(dict.fromkeys((*getattr(recipe, field), *cure)))
                yield Fix(label=f"{noun} {listed(cure)}", changes={field: together})
        for remedy in self.remedies:
            changes = dict(remedy.changes)
            if "overrides" in changes:
                others = (one for one in recipe.overrides if one.name != self.cured_by_override)
                changes["overrides"] = [
                    *(one.model_dump() for one in others),
                    *changes["overrides"],
                ]
            yield Fix(label=remedy.label, changes=changes)


def _may_have_new_glibc(subject: Subject) -> bool:
    recipe = subject.recipe
    if catalog.conda_has_compiler(recipe.compiler, recipe.platform):
        return versions.at_least(recipe.oldest_system.glibc, "2.30")
    return recipe.compiler == "system" or subject.builder is not None


def _holds(version: str | None, span: str | None) -> bool:
    return span is None or (version is not None and versions.within(version, span))


@cache
def problems() -> tuple[Problem, ...]:
    return tuple(Problem(**row) for row in table("problems")["problems"])


def findings(subject: Subject) -> Iterator[Finding]:
    """Of the rows with one code, the first that arises applies."""
    recipe, seen = subject.recipe, set()
    for problem in problems():
        if problem.code in seen or not problem.arises_in(subject):
            continue
        seen.add(problem.code)
        message = problem.message.format(
            release=subject.name,
            python=recipe.python,
            compiler=subject.compiler.label,
            cuda=recipe.cuda and recipe.cuda.version,
            cudnn=recipe.cuda and recipe.cuda.cudnn,
        )
        refusal = refuse if problem.releases == "any" else subject.release_refuses
        make = refusal if problem.level == "refuse" else warn
        yield make(problem.code, problem.field, message, *problem.fixes_for(recipe))
