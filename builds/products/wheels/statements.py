"""What an uploader says of a wheel, held against what the wheel says itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builds import catalog
from builds.core.errors import BadInput
from builds.products.wheels import archive, foreign, instructions, labelling
from builds.products.wheels.labelling import Stamp
from builds.recipes.parsing import names, plain
from builds.recipes.parsing.capabilities import capabilities
from builds.recipes.parsing.tables import CUDA_ALIASES
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import resolve

READ_FROM_WHEEL = ("tensorflow", "package", "python", "platform")


@dataclass(frozen=True)
class Statement:
    recipe: Recipe | None = None
    keys: frozenset[str] | None = None  # those of the recipe that were given. None: all
    cpu: str = ""  # these two are as typed, and win over the recipe's
    capabilities: str = ""

    @classmethod
    def of_file(cls, data: Mapping[str, Any]) -> "Statement":
        """A default is what we would choose, and not what the wheel's maker did."""
        recipe, given = resolve(data), plain.entries(data)
        cuda = given.get("cuda")
        inner = plain.entries(cuda, CUDA_ALIASES) if isinstance(cuda, Mapping) else {}
        return cls(recipe, frozenset([*given, *(inner.keys() & {"capabilities"})]))

    def gives(self, key: str) -> bool:
        return self.recipe is not None and (self.keys is None or key in self.keys)


def describe(wheel: Path, said: Statement) -> tuple[Stamp, list[str] | None]:
    """Its stamp, and which keys of that recipe are known, unless all are."""
    info = archive.read(wheel)
    labelling.product_of(wheel.name, info)
    cpu, gpus = _hardware(said)
    if said.recipe and (problem := _mismatch(info, said.recipe)):
        raise _wrong(wheel, problem)
    if own := labelling.stamp_for(info, None):
        if problem := _mismatch(info, own.recipe) or _contradiction(own, said, cpu, gpus):
            raise _wrong(wheel, problem)
        return own, None if own.cpu else list(READ_FROM_WHEEL)
    recipe = said.recipe or foreign.describe(wheel, info).recipe
    if cpu == "native" and recipe.target.arch == "x86_64":
        raise _wrong(wheel, "The CPU `native` says nothing here; `tfwizard probe` tells its name.")
    if (known := catalog.cpu(cpu)) and known.arch != recipe.target.arch:
        raise _wrong(wheel, f"It is for {recipe.platform}, and {cpu} is not such a CPU.")
    if gpus and not recipe.cuda:
        raise _wrong(wheel, "GPUs are named, but neither the wheel nor a recipe names a CUDA.")
    cuda = recipe.cuda and recipe.cuda.model_copy(update={"capabilities": gpus})
    stamp = _stamp(recipe.model_copy(update={"cpu": cpu or recipe.cpu, "cuda": cuda}), cpu)
    if said.recipe and said.keys is None:
        return stamp, None
    hardware = [key for key, value in {"cpu": cpu, "cuda": cuda}.items() if value]
    return stamp, sorted({*READ_FROM_WHEEL, *(said.keys or ()), *hardware})


def _hardware(said: Statement) -> tuple[str, tuple[str, ...]]:
    """Empty where nobody has said."""
    recipe = said.recipe
    cpu = recipe.cpu if recipe and said.gives("cpu") else ""
    gpus = recipe.cuda.capabilities if recipe and recipe.cuda and said.gives("capabilities") else ()
    try:
        cpu = names.cpu(said.cpu) if said.cpu.strip() else cpu
        return cpu, capabilities(said.capabilities) if said.capabilities.strip() else gpus
    except plain.InvalidValue as error:
        raise BadInput("bad-request", error.message) from None


def _stamp(recipe: Recipe, cpu: str) -> Stamp:
    if not cpu:
        return Stamp(recipe=recipe, source="", cpu="")
    # Nothing shows that the flags which its build files add were taken out.
    are_added = recipe.target.arch == "x86_64" and recipe.target.system != "windows"
    added = recipe.product.forced_x86_flags if are_added else ()
    return Stamp.of(recipe, "", [*recipe.compiler_flags, *added])


def _mismatch(info: archive.WheelInfo, recipe: Recipe) -> str | None:
    tags = labelling.check_tags(info, recipe)
    checks = (tags, labelling.check_project(info, recipe, built_here=False))
    return next((check.detail for check in checks if check.outcome == "failed"), None)


def _contradiction(own: Stamp, said: Statement, cpu: str, gpus: tuple[str, ...]) -> str | None:
    cuda = own.recipe.cuda
    if cpu and own.cpu and instructions.required_flags(cpu) != instructions.required_flags(own.cpu):
        return f"Its own record says that it is for the CPU {own.cpu}, and not {cpu}."
    if said.recipe and said.gives("cuda") and _cuda_of(said.recipe) != _cuda_of(own.recipe):
        return f"Its own record says that it is built {_cuda_of(own.recipe)}."
    if gpus and gpus != (cuda.capabilities if cuda else ()):
        return f"Its own record says that it is not for exactly the capabilities {', '.join(gpus)}."
    return None


def _cuda_of(recipe: Recipe) -> str:
    return f"with CUDA {recipe.cuda.version}" if recipe.cuda else "without CUDA"


def _wrong(wheel: Path, problem: str) -> BadInput:
    return BadInput("wrong-recipe", f"That does not describe {wheel.name}. {problem}")
