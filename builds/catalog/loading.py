"""Reads the catalog's data files."""

import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, WithJsonSchema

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


def tables(folder: str) -> dict[str, dict[str, Any]]:
    """Each file of a folder, by its name."""
    files = sorted((DATA / folder).glob("*.toml"))
    return {file.stem: table(f"{folder}/{file.stem}") for file in files}


def one_of(names: Collection[str]) -> tuple[AfterValidator, WithJsonSchema]:
    """Does for names from the data what a Literal does for names in the code."""

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"it should be one of {', '.join(names)}")
        return name

    return AfterValidator(check), WithJsonSchema({"type": "string", "enum": list(names)})
