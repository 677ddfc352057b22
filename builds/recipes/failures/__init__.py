"""Known failures and their cures. The checks, the plan and the diagnosis all read these records."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from builds.recipes.facts import WorkerFacts
from builds.recipes.failures.conditions import Situation
from builds.recipes.failures.records import Cure, CureEdit, KnownFailure
from builds.recipes.recipe import Override, Recipe

__all__ = [
    "Cure",
    "CureEdit",
    "KnownFailure",
    "Situation",
    "applied",
    "arising",
    "cures",
    "for_plan",
    "known",
    "overrides",
    "up_to_date",
    "with_cures",
]

DATA = Path(__file__).with_name("data")


@cache
def known() -> Mapping[str, KnownFailure]:
    found: dict[str, KnownFailure] = {}
    for file in sorted(DATA.glob("*.toml")):
        for name, record in tomllib.loads(file.read_text("utf-8")).items():
            if name in found:
                raise ValueError(f"{file.name} repeats the known failure {name}")
            found[name] = KnownFailure.named(name, record)
    return found


@cache
def cures() -> Mapping[str, Cure]:
    return {name: failure.cure for name, failure in known().items() if failure.cure}


def arising(situation: Situation) -> list[KnownFailure]:
    return [failure for failure in known().values() if failure.arises_in(situation)]


def with_cures(situation: Situation) -> Recipe:
    """The recipe, with a switch for each cure that it needs, and for no other.

    The switches are part of its digest, so a cured wheel never counts as equal to an uncured one.
    """
    recipe = situation.recipe
    needed = sorted(failure.name for failure in arising(situation) if failure.cure)
    switches = {name: recipe.cures.get(name, True) for name in needed}
    return recipe.model_copy(update={"cures": switches})


def up_to_date(recipe: Recipe) -> Recipe:
    """With every cure that some worker may need. A stored recipe lacks those found since."""
    return with_cures(Situation(recipe, on_any_worker=True))


def for_plan(recipe: Recipe, worker: WorkerFacts | None) -> Recipe:
    """With the cures that this worker needs.

    A script may run anywhere, so it also gets the edits that only some machines need. They do no
    harm on the others, whereas a flag may be unknown there.
    """
    needed = with_cures(Situation(recipe, worker))
    if worker:
        return needed
    switches = {
        name: is_on
        for name, is_on in up_to_date(recipe).cures.items()
        if name in needed.cures or cures()[name].only_edits
    }
    return recipe.model_copy(update={"cures": switches})


def applied(recipe: Recipe) -> list[Cure]:
    """Those that are switched on or named in `fixes`, in the order of the data files."""
    return [
        cure for name, cure in cures().items() if recipe.cures.get(name) or name in recipe.fixes
    ]


def overrides(recipe: Recipe) -> tuple[Override, ...]:
    """The cures' replacements and the user's own, which win."""
    ours = (override for cure in applied(recipe) for override in cure.overrides)
    return tuple({override.name: override for override in (*ours, *recipe.overrides)}.values())
