"""The Python packages that a release needs, to be built and to run."""

from functools import cache

from packaging.requirements import Requirement

from builds.recipes import versions
from builds.recipes.catalog.cpu_table import cpu as find_cpu
from builds.recipes.catalog.loading import Entry, Span, table
from builds.recipes.recipe import Recipe


class Pin(Entry):
    pin: str
    releases: Span = "any"
    pythons: Span = "any"
    full: bool = False  # not for tflite-runtime
    below_level: int | None = None  # only for x86-64 CPUs below this level

    def fits(self, tensorflow: str, package: str, python: str, level: int | None) -> bool:
        return (
            versions.within(tensorflow, self.releases)
            and versions.within(python, self.pythons)
            and not (self.full and package == "tflite-runtime")
            and (self.below_level is None or (level is not None and level < self.below_level))
        )


def build_pins(recipe: Recipe) -> tuple[str, ...]:
    """Requirements for the Python that runs the build."""
    return _chosen("build", recipe.tensorflow, recipe.package, recipe.python, None)


def runtime_pins(tensorflow: str, package: str, python: str, cpu: str = "") -> tuple[str, ...]:
    """Requirements to install beside a wheel, whoever built it."""
    target = find_cpu(cpu)
    return _chosen("run", tensorflow, package, python, target.level if target else None)


def ceilings(recipe: Recipe) -> tuple[str, ...]:
    """Constraints that keep a wheel's dependencies to versions that have been tried."""
    return _chosen("ceilings", recipe.tensorflow, recipe.package, recipe.python, None)


def _chosen(
    when: str, tensorflow: str, package: str, python: str, level: int | None
) -> tuple[str, ...]:
    by_project: dict[str, str] = {}
    for project, row in _rows(when):
        if row.fits(tensorflow, package, python, level):
            by_project.setdefault(project, row.pin)
    return tuple(by_project.values())


@cache
def _rows(when: str) -> list[tuple[str, Pin]]:
    return [(Requirement(row["pin"]).name, Pin(**row)) for row in table("pins")[when]]
