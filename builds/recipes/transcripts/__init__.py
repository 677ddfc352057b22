"""An old ./configure transcript or .tf_configure.bazelrc, as a recipe."""

import re
from typing import Any, NamedTuple

from builds.core import versions
from builds.core.errors import BadInput
from builds.recipes import changes, pasted
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import InvalidRecipe, resolve
from builds.recipes.transcripts import bazelrc, conversion, dating, dialogue
from builds.recipes.transcripts.reading import Reading

__all__ = ["Imported", "to_recipe"]

QUOTED = re.compile(r"^(?:> ?)+", re.M)  # as in a mail or an issue


class Imported(NamedTuple):
    recipe: Recipe
    notes: tuple[str, ...]  # what was guessed, and what was left out


def to_recipe(text: str, tensorflow: str | None = None) -> Imported:
    """Without `tensorflow`, the release is the one whose configure the text looks most like."""
    text = QUOTED.sub("", pasted.clean(text))
    reading = Reading()
    dialogue.read(text, reading)
    bazelrc.read(text, reading)
    if not reading:
        raise BadInput(
            "no-transcript",
            "The text holds none of configure's questions or settings.",
            "Give what ./configure printed, with the answers, or .tf_configure.bazelrc.",
        )
    notes: list[str] = []
    data = conversion.recipe_data(reading, notes)
    if tensorflow and tensorflow.strip():
        data["tensorflow"] = tensorflow
    else:
        data["tensorflow"], doubt = dating.guess(text, reading, data)
        notes.insert(0, doubt)
    recipe = _without_what_does_not_fit(data, notes)
    return Imported(_with_bazel(recipe, reading.bazel, notes), tuple(notes))


def _without_what_does_not_fit(data: dict[str, Any], notes: list[str]) -> Recipe:
    while True:
        try:
            return resolve(data)
        except InvalidRecipe as error:
            shorter = changes.changed(data, dict.fromkeys(error.problems))
            if "tensorflow" in error.problems or shorter == data:
                raise
            notes += [f"{key} was left out: {why}" for key, why in error.problems.items()]
            data = shorter


def _with_bazel(recipe: Recipe, bazel: str | None, notes: list[str]) -> Recipe:
    if bazel is None or recipe.bazel is None:
        return recipe
    if dating.accepts_bazel(recipe.release, bazel):
        return changes.apply(recipe, {"bazel": bazel})
    series = versions.series(recipe.tensorflow)
    notes.append(f"{series} does not accept Bazel {bazel}, so the recipe has {recipe.bazel}.")
    return recipe
