"""Lists of compute capabilities: 8.6, "8,6", sm_86, "8.6; 8.9", "5.2-8.6"."""

import re

from builds import catalog
from builds.core import versions
from builds.recipes.parsing.plain import InvalidValue, items, shown, word

DOTTED = r"[0-9]{1,2}\.[0-9]"
# A comma between a short number and one digit, with no other dot or comma beside them.
DECIMAL_COMMA = re.compile(r"(?<![\w.,])([0-9]{1,2}),([0-9])(?![\w.]|,[0-9])")


def capabilities(value: object) -> tuple[str, ...]:
    """Dotted, without repeats, in ascending order."""
    found = {one for item in items(value) for token in _tokens(item) for one in _read(token)}
    return tuple(sorted(items(list(found)), key=versions.numbers))


def _tokens(item: object) -> list[str]:
    text = re.sub(r"\+ ?ptx", "", word(item))
    text = re.sub(r"(?:sm|compute)[ _-]?(?=[0-9])", "", text)
    text = re.sub(r" ?(?:-|to) ?", "-", DECIMAL_COMMA.sub(r"\1.\2", text))
    return re.findall(r"[^\s,;/\[\]\"']+", text.replace(" and ", " "))


def _read(token: str) -> list[str]:
    if re.fullmatch(DOTTED, token):
        return [versions.series(token)]
    if re.fullmatch(r"[2-9][0-9]|1[0-9][0-9]", token):
        return [f"{token[:-1]}.{token[-1]}"]
    if match := re.fullmatch(f"({DOTTED})-({DOTTED})", token):
        between = [
            name
            for name, known in catalog.capabilities().items()
            if versions.within(name, token) and not known.is_embedded
        ]
        return [versions.series(match[1]), *between, versions.series(match[2])]
    if re.fullmatch(r"[0-9]{1,2}", token):
        raise InvalidValue(
            f"{token} alone is ambiguous. Write each capability with a dot, as in 8.0, 8.6."
        )
    if re.fullmatch(r"[0-9.]{2,4}[af]", token):
        raise InvalidValue(
            f"{shown(token)} asks for code that runs on one chip only. Leave out the {token[-1]}."
        )
    raise InvalidValue(f"{shown(token)} is not a compute capability such as 8.6 or sm_86.")
