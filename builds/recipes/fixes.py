"""The catalog of known fixes to TensorFlow's source."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from builds.recipes.compilers import Compiler
from builds.recipes.recipe import Recipe, Route
from builds.recipes.versions import within
from builds.values import Value


class FixEdit(Value):
    """An anchored edit, as `builds.plans.steps.Edit` describes it."""

    file: str
    anchor: str = ""
    pattern: str
    replacement: str
    releases: str = "any"


class Need(Value):
    """When a fix is offered: all that is given must hold."""

    releases: str = "any"
    routes: tuple[Route, ...] = ()
    platforms: tuple[str, ...] = ()  # beginnings of names, such as "linux"
    cxx_standards: str = "any"
    gcc: str | None = None

    def arises_in(self, recipe: Recipe) -> bool:
        return (
            within(recipe.tensorflow, self.releases)
            and (not self.routes or recipe.route in self.routes)
            and recipe.platform.startswith(self.platforms or "")
            and within(recipe.cxx_standard or "0", self.cxx_standards)
            and (not self.gcc or Compiler.named(recipe.compiler).is_in("gcc", self.gcc))
        )


class Fix(Value):
    name: str
    title: str
    reason: str
    releases: str  # a span, such as 1.4-1.10
    needed: Need
    edits: tuple[FixEdit, ...]

    def suits(self, recipe: Recipe) -> bool:
        """Whether the release has the files and names that the edits are anchored on."""
        return within(recipe.tensorflow, self.releases)

    def edits_for(self, recipe: Recipe) -> list[FixEdit]:
        """Outside its releases a fix is tried whole: it applies or fails, but never idles."""
        fitting = [edit for edit in self.edits if within(recipe.tensorflow, edit.releases)]
        return fitting or list(self.edits)


@cache
def catalog() -> Mapping[str, Fix]:
    entries = tomllib.loads((files("builds.recipes") / "data/fixes.toml").read_text("utf-8"))
    return {name: Fix(name=name, **entry) for name, entry in entries.items()}


def offered(recipe: Recipe) -> list[Fix]:
    """The fixes that this recipe is likely to need, whether or not it has chosen them."""
    return [fix for fix in catalog().values() if fix.suits(recipe) and fix.needed.arises_in(recipe)]
