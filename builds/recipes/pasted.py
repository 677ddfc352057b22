"""Terminal output, as it arrives by way of a clipboard, a chat or a saved file."""

import re
import unicodedata
from typing import BinaryIO

from builds.errors import BadInput
from builds.text import decode

# /proc/cpuinfo of a machine with 768 threads takes 1.6 MB.
LIMIT_MB = 4
COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\u200b\ufeff\0]")


def read_file(file: BinaryIO) -> str:
    data = file.read(LIMIT_MB * 2**20 + 1)
    _require_within_limit(len(data))
    return decode(data)


def clean(text: str) -> str:
    """Plain spaces, quotes and line ends, and no colours."""
    _require_within_limit(len(text))
    plain = unicodedata.normalize("NFKC", COLOUR.sub("", text))
    plain = plain.translate(str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''"))
    return "\n".join(plain.splitlines())


def _require_within_limit(size: int) -> None:
    if size > LIMIT_MB * 2**20:
        raise BadInput(
            "text-too-large",
            f"The text is larger than the limit of {LIMIT_MB} MB.",
            "Give only the program's own output.",
        )
