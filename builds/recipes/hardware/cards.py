"""The compute capability that a GPU's name stands for."""

import re
import tomllib
from functools import cache
from pathlib import Path

from builds import catalog

BRANDS = re.compile(r"\b(?:nvidia|geforce|tesla) ")
CUT = "..."


def is_capability(text: str) -> bool:
    return text in catalog.capabilities()


def is_embedded(capability: str | None) -> bool:
    """Whether only Jetson boards have it."""
    known = catalog.capabilities().get(capability or "")
    return known is not None and known.is_embedded


def has_arm_cpu(name: str) -> bool:
    return bool(re.search(r"\b(?:gh200|gb10|gb[23]00|dgx spark)\b", _plain(name)))


def capability(name: str) -> str | None:
    """None unless the name settles it. A name that was cut short seldom does."""
    if not name.endswith(CUT):
        return _by_whole_words(_plain(name))
    stem = _plain(name)
    # The last word may go on: A10 may be an A100, and GTX TITAN a GTX TITAN X.
    whole = stem if name.removesuffix(CUT)[-1:] in " -" else stem.rpartition(" ")[0]
    model = BRANDS.sub("", f"{stem} ").strip()
    possible = {found for known, found in _named().items() if known.startswith(model)}
    if settled := _by_whole_words(whole):
        possible.add(settled)
    elif not re.search(r"(?:gtx|rtx) a?\d{3}", stem):
        return None
    return possible.pop() if len(possible) == 1 else None


def abbreviates(name: str, other: str) -> bool:
    return name.endswith(CUT) and name != other and other.startswith(name.removesuffix(CUT).strip())


def _plain(name: str) -> str:
    spaced = re.sub(r"\b(gtx|rtx|gt)(?=\d)|(?<=\d)(?=ti\b|super\b)", r"\1 ", name.lower())
    return " ".join(re.findall(r"[a-z0-9]+", spaced))


def _by_whole_words(name: str) -> str | None:
    """The longest match wins, so that a GTX TITAN X is not taken for a GTX TITAN."""
    matches = [
        (len(match[0]), found) for pattern, found in _patterns() if (match := pattern.search(name))
    ]
    return max(matches)[1] if matches else None


@cache
def _named() -> dict[str, str]:
    boards = {name: board.capability for name, board in catalog.boards().items()}
    return {
        BRANDS.sub("", _plain(name)): found for name, found in (catalog.gpus() | boards).items()
    }


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    series = tomllib.loads(Path(__file__).with_name("series.toml").read_text("utf-8"))
    listed = [(pattern, found) for found, patterns in series.items() for pattern in patterns]
    return [(re.compile(rf"\b{words}\b"), found) for words, found in [*_named().items(), *listed]]
