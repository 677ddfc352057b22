"""The Python packages that a release needs, to be built and to run."""

from functools import cache

from packaging.requirements import Requirement

from builds.catalog.cpu_table import cpu as find_cpu
from builds.catalog.loading import Entry, Span, table
from builds.catalog.product_table import product
from builds.core import versions


class Pin(Entry):
    pin: str
    releases: Span = "any"
    pythons: Span = "any"
    full: bool = False  # only for that family of products
    below_level: int | None = None  # only for x86-64 CPUs below this level

    def fits(self, tensorflow: str, package: str, python: str, level: int | None) -> bool:
        return (
            versions.within(tensorflow, self.releases)
            and versions.within(python, self.pythons)
            and not (self.full and product(package).family != "full")
            and (self.below_level is None or (level is not None and level < self.below_level))
        )


def runtime_pins(tensorflow: str, package: str, python: str, cpu: str = "") -> tuple[str, ...]:
    """Requirements to install beside a wheel, whoever built it."""
    target = find_cpu(cpu)
    return pins_for("run", tensorflow, package, python, target.level if target else None)


def pins_for(
    when: str, tensorflow: str, package: str, python: str, level: int | None = None
) -> tuple[str, ...]:
    by_project: dict[str, str] = {}
    for project, row in _rows(when):
        if row.fits(tensorflow, package, python, level):
            by_project.setdefault(project, row.pin)
    return tuple(by_project.values())


@cache
def _rows(when: str) -> list[tuple[str, Pin]]:
    return [(Requirement(row["pin"]).name, Pin(**row)) for row in table("pins")[when]]
