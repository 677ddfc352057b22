"""Ready recipes for the builds that people most often need."""

from functools import cache
from typing import Any

from builds.catalog.loading import Entry, table
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import resolve


class Preset(Entry):
    name: str
    title: str
    summary: str
    notes: tuple[str, ...] = ()
    jobs: int | None = None  # not part of a recipe, but of the advice
    data: dict[str, Any]  # only what differs from the defaults

    @property
    def recipe(self) -> Recipe:
        return resolve(self.data)


@cache
def presets() -> dict[str, Preset]:
    return {name: Preset(name=name, **row) for name, row in table("presets").items()}


def find(name: str) -> Preset | None:
    return presets().get(name.strip().lower().replace("_", "-"))
