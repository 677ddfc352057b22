"""Bytes from a person's file, as text."""

import re
from itertools import islice
from typing import Protocol

from charset_normalizer import from_bytes

from builds.core.errors import BadInput

# What editors and shells write. Among all encodings, short files are often misjudged.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def decode(data: bytes) -> str:
    """The text without a byte-order mark. Line ends stay as they are."""
    match = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise BadInput("not-text", "The file is not text.", "Save it as UTF-8 and try again.")
    return str(match).removeprefix("\ufeff")


MAX_VALUES = 20_000
# The closing quote is optional, so that no text is read twice.
TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[,\[{]', re.DOTALL)


def require_few_values(text: str) -> None:
    if next(islice(TOKEN.finditer(text), MAX_VALUES, None), None):
        raise BadInput("json-too-large", f"The JSON holds more than about {MAX_VALUES:,} values.")
