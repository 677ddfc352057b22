"""Dotted version numbers, and the spans of them that the catalog is written in."""

import re
from collections.abc import Iterable
from functools import lru_cache

NUMBERS = re.compile(r"\d+(?:\.\d+)*")


@lru_cache(maxsize=4096)
def numbers(version: str) -> tuple[int, ...]:
    """(2, 5, 0) for "2.5.0-rc2", and () for text without a number."""
    match = NUMBERS.search(version)
    return tuple(map(int, match[0].split("."))) if match else ()


@lru_cache(maxsize=4096)
def first(version: str, count: int) -> str:
    """The leading `count` numbers, filled up with zeros."""
    return ".".join(map(str, (*numbers(version), *[0] * count)[:count]))


def series(version: str) -> str:
    return first(version, 2)


def major(version: str) -> int:
    return int(first(version, 1))


def at_least(version: str, floor: str) -> bool:
    return numbers(first(version, len(numbers(floor)))) >= numbers(floor)


def at_most(version: str, ceiling: str) -> bool:
    """A short ceiling covers all that begins with it: 11.8 is at most 11."""
    return numbers(version)[: len(numbers(ceiling))] <= numbers(ceiling)


def begins_with(version: str, prefix: str) -> bool:
    return numbers(version)[: len(numbers(prefix))] == numbers(prefix)


@lru_cache(maxsize=16384)
def within(version: str, span: str) -> bool:
    """Spans are inclusive: "1.4-1.11", "2.5+", "-2.3", "1.12", a list of these, or "any"."""
    return span == "any" or any(
        at_least(version, low or "0") and (not high or at_most(version, high))
        for low, high in _bounds(span)
    )


def describe(span: str) -> str:
    return ", ".join(_describe_bounds(low, high) for low, high in _bounds(span))


def newest(versions: Iterable[str]) -> str | None:
    return max(versions, key=numbers, default=None)


def _describe_bounds(low: str, high: str) -> str:
    if not low:
        return f"{high} and earlier"
    if not high:
        return f"{low} and later"
    return low if low == high else f"{low} to {high}"


@lru_cache(maxsize=1024)
def _bounds(span: str) -> tuple[tuple[str, str], ...]:
    parts = (part.strip().replace("+", "-").partition("-") for part in span.split(",") if part)
    return tuple((low, high if dash else low) for low, dash, high in parts)
