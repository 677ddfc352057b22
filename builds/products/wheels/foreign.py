"""Describes a wheel that tfwizard did not build, from what it says itself."""

import re
from pathlib import Path
from typing import Any

from builds.core.errors import BadInput
from builds.products.wheels import archive
from builds.products.wheels.labelling import Stamp, product_of
from builds.recipes.resolve import resolve

BUILD_INFO = re.compile(r"(^|/)tensorflow(_core)?/python/platform/build_info\.py$")


def describe(wheel: Path, info: archive.WheelInfo) -> Stamp:
    """Its CPU stays unknown, as only the compile flags could tell, and no GPU counts as chosen."""
    package = next(iter(product_of(wheel.name, info).packages))
    answers: dict[str, Any] = {"tensorflow": info.version.base_version, "package": package}
    known = {"python": info.python, "platform": info.platform}
    answers |= {key: value for key, value in known.items() if value}
    text = _build_info(wheel)
    if re.search(r"is_cuda_build\W+True", text) or info.project.endswith("-gpu"):
        named = {"version": r"cuda_version", "cudnn": r"cudnn_version"}
        found = {key: re.search(rf"{name}\w*\W+(\d+[.\d]*)'", text) for key, name in named.items()}
        answers["cuda"] = {key: match[1] for key, match in found.items() if match}
    try:
        recipe = resolve(answers)
    except BadInput as error:
        raise BadInput(
            "unknown-wheel",
            f"No recipe describes {wheel.name}. {error.message}",
            "Name the recipe that it was built from.",
        ) from error
    if recipe.cuda:
        cuda = recipe.cuda.model_copy(update={"capabilities": ()})
        recipe = recipe.model_copy(update={"cuda": cuda})
    return Stamp(recipe=recipe, source="", cpu="")


def _build_info(wheel: Path) -> str:
    with archive.opened(wheel) as members:
        for name in filter(BUILD_INFO.search, members.namelist()):
            with members.open(name) as content:
                return str(content.read(archive.MAX_METADATA_BYTES), errors="replace")
    return ""
