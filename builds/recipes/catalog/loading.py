"""Reads the catalog's data files."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints

from builds.recipes.recipe import Platform

DATA = Path(__file__).parent / "data"

_VERSION = r"\d+(\.\d+)*"
_PART = rf"(-?{_VERSION}|{_VERSION}\+|{_VERSION}-{_VERSION})"
Span = Annotated[str, StringConstraints(pattern=rf"^(any|{_PART}(, {_PART})*|)$")]


class Entry(BaseModel):
    """A row of the catalog. A misspelt key in a data file is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


def system_of(platform: Platform) -> str:
    """linux, macos, windows or ios."""
    return platform.partition("-")[0]


def covers(platforms: tuple[str, ...], platform: Platform) -> bool:
    """Whether a list of platforms or systems holds this one. An empty list holds all."""
    return not platforms or platform in platforms or system_of(platform) in platforms
