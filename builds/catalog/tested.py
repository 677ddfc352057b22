"""The configurations that TensorFlow's install guides list as tested."""

import csv
from functools import cache
from typing import Any

from builds.catalog.loading import DATA, Entry, Span
from builds.catalog.platform_table import Route, platforms
from builds.core import versions

PYTHONS = ("2.7", *(f"3.{minor}" for minor in range(3, 30)))
LAST_FOR_INTEL_MACS = "2.16"


class TestedConfiguration(Entry):
    __test__ = False  # pytest would collect it for its name

    system: str
    tensorflow: str
    pythons: Span
    compiler: str
    route: Route
    bazel: str | None = None  # the one to use
    documented_bazel: Span = ""  # where the guide names another
    cuda: str | None = None
    cudnn: str | None = None
    inferred: bool  # from its neighbours; the guide has no such row

    @property
    def platform(self) -> str:
        if self.system == "macos":
            intel = versions.at_most(self.tensorflow, LAST_FOR_INTEL_MACS)
            return "macos-x86_64" if intel else "macos-arm64"
        return "linux-x86_64" if self.system == "linux" else "windows-x86_64"

    @property
    def python_versions(self) -> tuple[str, ...]:
        return pythons_in(self.pythons)

    def as_recipe_data(self, python: str | None = None) -> dict[str, Any]:
        data: dict[str, Any] = {
            "tensorflow": self.tensorflow,
            "platform": self.platform,
            "python": python or self.python_versions[-1],
            "compiler": self.compiler,
        }
        if self.bazel:
            data["bazel"] = self.bazel
        if self.cuda:
            data["cuda"] = {"version": self.cuda, "cudnn": self.cudnn}
        return data


@cache
def pythons_in(span: str) -> tuple[str, ...]:
    return tuple(python for python in PYTHONS if versions.within(python, span))


@cache
def tested_configurations() -> tuple[TestedConfiguration, ...]:
    with (DATA / "tested.csv").open(encoding="utf-8", newline="") as file:
        rows = [{key: cell for key, cell in row.items() if cell} for row in csv.DictReader(file)]
    return tuple(map(TestedConfiguration.model_validate, rows))


@cache
def nearest_tested(series: str, platform: str, gpu: bool) -> TestedConfiguration:
    """The release's own row, or else the last one before it."""
    system = platforms()[platform].usual_worker.system
    rows = [
        row
        for row in tested_configurations()
        if row.system == system
        and bool(row.cuda) == gpu
        and versions.at_most(row.tensorflow, series)
    ]
    return max(rows, key=lambda row: versions.numbers(row.tensorflow))
