"""Terminal output, as it arrives by way of a clipboard, a chat or a saved file."""

import re
import unicodedata

from builds.core.errors import BadInput
from builds.core.text import Readable, decode

# /proc/cpuinfo of a machine with 768 threads takes 1.6 MB, in 22,000 lines.
LIMIT_MB = 4
MOST_LINES = 100_000
COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\u200b\ufeff\0]")


def read_file(file: Readable) -> str:
    data = file.read(LIMIT_MB * 2**20 + 1)
    _require_within_limit(len(data))
    return decode(data)


def clean(text: str) -> str:
    """Plain spaces, quotes and line ends, and no colours."""
    _require_within_limit(len(text))
    plain = unicodedata.normalize("NFKC", COLOUR.sub("", text))
    plain = plain.translate(str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''"))
    lines = plain.splitlines()
    if len(lines) > MOST_LINES:
        raise _too_large(f"{MOST_LINES:,} lines")
    return "\n".join(lines)


def _require_within_limit(size: int) -> None:
    if size > LIMIT_MB * 2**20:
        raise _too_large(f"{LIMIT_MB} MB")


def _too_large(limit: str) -> BadInput:
    message = f"The text is larger than the limit of {limit}."
    return BadInput("text-too-large", message, "Give only the program's own output.")
