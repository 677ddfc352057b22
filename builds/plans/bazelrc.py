"""Lines for a .bazelrc, in which every option stays one word."""

import re

from builds.errors import BadInput


def rc_line(command: str, *options: str) -> str:
    return " ".join((command, *map(_quoted, options))) + "\n"


def _quoted(option: str) -> str:
    if re.search(r"[\x00\r\n]", option):
        raise BadInput("bad-option", f"{option!r} holds a line break.", "Put it on one line.")
    # A root may stand for a folder with a space in its name, so `$` asks for quotes too.
    if re.fullmatch(r"[\w@%+=:,./-]+", option):
        return option
    return '"' + re.sub(r'(["\\])', r"\\\1", option) + '"'
