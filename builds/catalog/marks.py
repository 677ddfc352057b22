"""How far each release and route has been tried."""

from functools import cache
from typing import Literal, NamedTuple

from builds.catalog.loading import Entry, table
from builds.catalog.platform_table import PlatformName
from builds.catalog.product_table import PackageName
from builds.core import versions

Mark = Literal["built", "rehearsed", "documented"]


class Evidence(NamedTuple):
    mark: Mark
    meaning: str


class Marked(Entry):
    mark: Mark
    tensorflow: str
    packages: tuple[PackageName, ...]
    platform: PlatformName
    sources: tuple[str, ...]


def evidence(tensorflow: str, package: str, platform: str, source: str | None) -> Evidence:
    marks = [
        row.mark
        for row in _marked()
        if (row.tensorflow, row.platform) == (tensorflow, platform)
        and package in row.packages
        and source in row.sources
    ]
    return _best(marks)


def release_evidence(
    tensorflow: str, package: str = "tensorflow", platform: str = "linux-x86_64"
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
