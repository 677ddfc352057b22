"""Text as bash must see it for it to stay text."""

import re
from collections.abc import Iterable

from builds.plans.export.outline import Root, pieces, unused_word
from builds.plans.steps import literal

PLAIN = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
# Control characters, and the typographic spaces, dashes and quotes that editors "correct".
FRAGILE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\xa0\u2000-\u203a\ufeff]+")
FRAGILE_OR_NEWLINE = re.compile(f"(?:{FRAGILE.pattern}|\n)+")
LINE_WIDTH = 100


def word(template: str) -> str:
    if PLAIN.fullmatch(template):
        return template
    return f'"{interpolated(template, quotes=True)}"'


def text(value: str) -> str:
    return word(literal(value))


def glob(template: str) -> str:
    """Like `word`, but the pattern's own wildcards stay outside the quotes."""
    parts = re.split(r"([*?])", template)
    return "".join(part if part in "*?" else word(part) for part in parts)


def interpolated(template: str, *, quotes: bool) -> str:
    # A word in several quoted parts stays on one line, or it looks like an unclosed quote.
    spelt_out = FRAGILE_OR_NEWLINE if FRAGILE.search(template) else FRAGILE
    parts = []
    for piece in pieces(template):
        if isinstance(piece, Root):
            parts.append(f"${{{piece.name}}}")
        else:
            escaped = re.sub(r'[\\$`"]' if quotes else r"[\\$`]", r"\\\g<0>", piece)
            parts.append(spelt_out.sub(lambda odd: f"\"$'{as_bytes(odd[0])}'\"", escaped))
    return "".join(parts)


def as_bytes(value: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in value.encode())


def command(words: Iterable[str], indent: str = "") -> str:
    """Long commands are folded between their words."""
    first, *others = words
    lines = [indent + first]
    for each in others:
        if len(lines[-1]) + len(each) + 3 > LINE_WIDTH:
            lines[-1] += " \\"
            lines.append(f"{indent}  {each}")
        else:
            lines[-1] += f" {each}"
    return "\n".join(lines)


def fed(words: Iterable[str], template: str, indent: str = "") -> str:
    """A command with the text as its input: a here-document, if the text can be one."""
    if FRAGILE.search(template) or not template.endswith("\n"):
        return command(["printf", "%s", word(template), "|", *words], indent)
    end = unused_word("END", template)
    parts = pieces(template)
    if any(isinstance(part, Root) for part in parts):
        return f"{command(words, indent)} <<{end}\n{interpolated(template, quotes=False)}{end}"
    return f"{command(words, indent)} <<'{end}'\n{''.join(map(str, parts))}{end}"
