"""Lines for a .bazelrc, in which every option stays one word."""

import re

from builds.core.errors import BadInput
from builds.recipes.credentials import PLACEHOLDER


def rc_line(command: str, *options: str) -> str:
    return " ".join((command, *map(_quoted, options))) + "\n"


def _quoted(option: str) -> str:
    if re.search(r"[\x00\r\n]", option):
        raise BadInput("bad-option", f"{option!r} holds a line break.", "Put it on one line.")
    # A root may stand for a folder with a space in its name, so `$` asks for quotes too.
    # So does a placeholder, whose credential may hold a space.
    if re.fullmatch(r"[\w@%+=:,./-]+", option) and not PLACEHOLDER.search(option):
        return option
    return '"' + re.sub(r'(["\\])', r"\\\1", option) + '"'
