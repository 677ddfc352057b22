"""How far each release and route has been tried."""

from functools import cache
from typing import Literal, NamedTuple

from builds.recipes import versions
from builds.recipes.catalog.loading import Entry, table
from builds.recipes.recipe import Package, Platform, Recipe

Mark = Literal["built", "rehearsed", "documented"]


class Evidence(NamedTuple):
    mark: Mark
    meaning: str


class Marked(Entry):
    mark: Mark
    tensorflow: str
    packages: tuple[Package, ...]
    platform: Platform
    sources: tuple[str, ...]


def evidence(recipe: Recipe) -> Evidence:
    marks = [
        row.mark
        for row in _marked()
        if (row.tensorflow, row.platform) == (recipe.tensorflow, recipe.platform)
        and recipe.package in row.packages
        and recipe.source in row.sources
    ]
    return _best(marks)


def release_evidence(
    tensorflow: str, package: Package = "tensorflow", platform: Platform = "linux-x86_64"
) -> Evidence:
    """The best mark among the release's patch releases and sources."""
    marks = [
        row.mark
        for row in _marked()
        if versions.begins_with(row.tensorflow, tensorflow)
        and row.platform == platform
        and package in row.packages
    ]
    return _best(marks)


def _best(marks: list[Mark]) -> Evidence:
    mark = marks[0] if marks else "documented"
    return Evidence(mark, table("evidence")["meanings"][mark])


@cache
def _marked() -> list[Marked]:
    return [Marked(**row) for row in table("evidence")["marks"]]
