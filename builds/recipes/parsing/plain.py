"""Words, switches, lists and tables."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

MAX_TEXT = 2000
MAX_ITEMS = 100

QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e"
YES = ("1", "true", "yes", "y", "on", "enabled")
NO = ("0", "false", "no", "n", "off", "none", "disabled")

Choice = TypeVar("Choice", bound=str)


class InvalidValue(Exception):
    """The message is a whole sentence. `key` names the part of a table that is at fault."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.key = key


class UnknownKey(InvalidValue):
    pass


def shown(value: object) -> str:
    """A value, short and printable, for a message."""
    text = repr(value) if _is_scalar(value) else f"a {_kind(value)}"
    return text if len(text) <= 60 else f"{text[:57]}..."


def _is_scalar(value: object) -> bool:
    # TOML's hexadecimal numbers can be longer than Python agrees to print.
    return isinstance(value, str | float) or (isinstance(value, int) and value.bit_length() < 1000)


def _kind(value: object) -> str:
    if isinstance(value, int):
        return "very long number"
    return "table" if isinstance(value, Mapping) else type(value).__name__


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def exact(value: object) -> str:
    """One line of text, changed only by dropping the space around it."""
    if isinstance(value, bool) or not _is_scalar(value):
        raise InvalidValue(f"Expected text, but found {shown(value)}.")
    text = str(value).removeprefix("\ufeff").strip()
    if len(text) > MAX_TEXT:
        raise InvalidValue(f"The text has {len(text):,} characters; the limit is {MAX_TEXT:,}.")
    if any(unicodedata.category(letter) in ("Cc", "Cf", "Cs", "Zl", "Zp") for letter in text):
        raise InvalidValue(f"{shown(text)} holds a line break or another control character.")
    return text


def word(value: object) -> str:
    """In lower case, without quotes, invisible characters or runs of spaces."""
    if isinstance(value, str):
        value = " ".join(re.sub("[\ufeff\u200b-\u200f]", "", value).split())
    text = unicodedata.normalize("NFKC", exact(value))
    return re.sub("[\u2010-\u2015\u2212]", "-", text).strip(QUOTES).strip().lower()


def switch(value: object) -> bool:
    if isinstance(value, bool):
        return value
    if word(value) not in YES + NO:
        raise InvalidValue(f"{shown(value)} is neither true nor false.")
    return word(value) in YES


def closest(typed: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(typed, list(known), n=1)), None)


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence with a leading space, or nothing."""
    close = closest(typed, known)
    return f" Did you mean {close}?" if close else ""


def choice(value: object, allowed: Iterable[Choice], aliases: Mapping[str, Choice] = {}) -> Choice:
    names = {squeezed(name): name for name in allowed}
    typed = squeezed(word(value))
    found = names.get(typed) or aliases.get(typed)
    if found is None:
        hint = suggestion(word(value), names.values())
        raise InvalidValue(f"{shown(value)} is not one of {', '.join(names.values())}.{hint}")
    return found


def squeezed(text: str) -> str:
    return re.sub(r"[\s_/-]", "", text)


def items(value: object) -> list[Any]:
    """A list; a single value counts as a list of one."""
    found = list(value) if isinstance(value, list | tuple) else [value]
    if len(found) > MAX_ITEMS:
        raise InvalidValue(f"The list has {len(found):,} entries; the limit is {MAX_ITEMS}.")
    return [item for item in found if not is_blank(item)]


def words(value: object) -> list[str]:
    """A list of names, or one text with commas, semicolons or spaces between them."""
    parts = (part for item in items(value) for part in re.split(r"[,;\s]+", word(item)))
    return list(dict.fromkeys(items(list(parts))))


def key_name(key: object) -> str:
    return re.sub(r"[\s-]+", "_", word(key))


def entries(value: object, aliases: Mapping[str, str] = {}) -> dict[str, Any]:
    """A table with its keys in their usual spelling, and without the blank entries."""
    if not isinstance(value, Mapping):
        raise InvalidValue(f"Expected a table of keys and values, but found {shown(value)}.")
    if len(value) > MAX_ITEMS:
        raise InvalidValue(f"The table has {len(value):,} keys; the limit is {MAX_ITEMS}.")
    found: dict[str, Any] = {}
    for key, item in value.items():
        name = aliases.get(key_name(key), key_name(key))
        if name in found:
            raise InvalidValue(f"It is given twice, the second time as {shown(key)}.", name)
        if not is_blank(item):
            found[name] = item
    return found


def table(
    value: object,
    readers: Mapping[str, Callable[[Any], Any]],
    required: Iterable[str] = (),
    aliases: Mapping[str, str] = {},
) -> dict[str, Any]:
    """A table whose keys are those of `readers`, with each value read by its reader."""
    found = {}
    for key, item in entries(value, aliases).items():
        if key not in readers:
            hint = suggestion(key, readers) or f" The keys are {', '.join(readers)}."
            raise UnknownKey(f"There is no key {shown(key)} here.{hint}", key[:60])
        try:
            found[key] = readers[key](item)
        except InvalidValue as error:
            raise InvalidValue(error.message, key) from None
    for key in required:
        if key not in found:
            raise InvalidValue("It is missing.", key)
    return found
