"""Bytes from a person's file, as text."""

from charset_normalizer import from_bytes

from builds.errors import BadInput

# What editors and shells write. Among all encodings, short files are often misjudged.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def decode(data: bytes) -> str:
    """The text without a byte-order mark. Line ends stay as they are."""
    match = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise BadInput("not-text", "The file is not text.", "Save it as UTF-8 and try again.")
    return str(match).removeprefix("\ufeff")
