"""The tables of a recipe: features, cures, CUDA and the oldest system."""

from collections.abc import Callable, Mapping
from typing import Any

from builds import catalog
from builds.recipes.parsing import names, plain
from builds.recipes.parsing.plain import InvalidValue, UnknownKey, shown

Reader = Callable[[Any], Any]

CUDA_ALIASES = dict.fromkeys(
    ("capability", "compute_capability", "compute_capabilities"), "capabilities"
)


def features(value: object) -> dict[str, bool]:
    known = catalog.features()
    aliases = {alias: name for name, feature in known.items() for alias in feature.aliases}
    if isinstance(value, list | tuple | str):
        value = dict.fromkeys(plain.words(value), True)
    return plain.table(value, dict.fromkeys(known, plain.switch), aliases=aliases)


def cuda(value: object, readers: Mapping[str, Reader]) -> dict[str, Any] | None:
    """A table, a version, or a plain yes or no."""
    if isinstance(value, Mapping):
        return plain.table(value, readers, aliases=CUDA_ALIASES)
    if isinstance(value, bool) or plain.word(value) in plain.YES + plain.NO:
        return {} if plain.switch(value) else None
    return {"version": names.cuda(value)}


def library_version(name: str, example: str) -> Reader:
    """Reads a version that differs from the example only in its last number."""

    def read(value: object) -> str:
        version = names.dotted(value, name, example)
        if not version.startswith(example.rstrip("0123456789")):
            raise InvalidValue(f"{shown(value)} is not a version such as {example}.")
        return version

    return read


def cures(value: object) -> dict[str, bool]:
    switches = {}
    for key, typed in plain.entries(value).items():
        name = key.replace("_", "-")
        try:
            cure = plain.choice(name, catalog.cures())
        except InvalidValue as error:
            raise UnknownKey(error.message, name[:60]) from None
        try:
            switches[cure] = plain.switch(typed)
        except InvalidValue as error:
            raise InvalidValue(error.message, name) from None
    return switches
