"""Puts the label, the build tag and the recipe into a wheel. Needs no Django."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from builds.errors import BadInput
from builds.recipes import variants
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import resolve
from builds.values import Value
from builds.verification import Check, Extensions, Needs, Word
from builds.wheels import archive, instructions

STAMP_FORMAT = 1


class Stamp(Value):
    """Travels in the wheel, so that `tfwizard verify` knows anywhere what it should be."""

    format: int = STAMP_FORMAT
    recipe: Recipe
    source: str
    cpu: Word
    cpu_extensions: Extensions = ()
    own_compiler: bool = True  # the floors are then reported, not enforced

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        source: str,
        machine_flags: Sequence[str] = (),
        *,
        own_compiler: bool = True,
    ) -> "Stamp":
        cpu, extensions = instructions.floor(recipe.cpu, machine_flags or recipe.compiler_flags)
        return cls(
            recipe=recipe,
            source=source,
            cpu=cpu,
            cpu_extensions=extensions,
            own_compiler=own_compiler,
        )

    def needs(self, info: archive.WheelInfo) -> Needs:
        """What is known without looking at the wheel's libraries."""
        return Needs(python_tag=info.python_tag, cpu=self.cpu, cpu_extensions=self.cpu_extensions)


def apply(wheel: Path, folder: Path, stamp: Stamp, number: int, *, uploaded: bool = False) -> Path:
    variant = variants.variant(stamp.recipe, stamp.cpu, stamp.cpu_extensions, uploaded=uploaded)
    label = variants.label(variant, stamp.recipe, stamp.source)
    content = stamp.model_dump_json(indent=2).encode()
    return archive.restamp(wheel, folder, label=label, number=number, stamp=content)


def stamp_in(info: archive.WheelInfo) -> Stamp | None:
    if info.stamp is None:
        return None
    try:
        stamp = Stamp.model_validate_json(info.stamp)
    except ValidationError:
        stamp = None
    if stamp is None or stamp.format > STAMP_FORMAT:
        raise BadInput(
            "bad-stamp",
            f"The wheel's {archive.STAMP_FILE} is damaged, or from a later tfwizard.",
            "Upgrade tfwizard, or name the wheel's recipe.",
        )
    return stamp


def stamp_for(info: archive.WheelInfo, recipe: Recipe | None) -> Stamp | None:
    """For a user's wheel: the recipe that they name, or else its own, once validated."""
    if recipe:
        return Stamp.of(recipe, "")
    stamp = stamp_in(info)
    return stamp and stamp.model_copy(update={"recipe": resolve(stamp.recipe.as_data())})


def check_tags(info: archive.WheelInfo, recipe: Recipe) -> Check:
    if not info.suits_python(recipe.python):
        wrong = f"It is tagged {info.python_tag}, and the recipe asks for Python {recipe.python}."
    elif info.platform not in (None, recipe.platform):
        wrong = f"It is for {info.platform}, and the recipe asks for {recipe.platform}."
    else:
        return Check.of("python-tag", "passed", f"{info.python_tag}, for {recipe.platform}.")
    return Check.of("python-tag", "failed", wrong)
