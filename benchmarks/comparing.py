"""How two sides are compared, and how the result is told."""

import math
import os
import platform
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Result:
    ratio: float
    details: str
    fault: str = ""  # a condition beside the ratio that did not hold


def medians(rounds: int, unit: str, **sides: Callable[[], float]) -> list[float]:
    """The sides take turns, and turns at going first, so that a drift in load favours neither."""
    figures: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(rounds):
        for name in reversed(sides) if number % 2 else sides:
            figures[name].append(sides[name]())
    for name, values in figures.items():
        print(f"  {name}: {', '.join(f'{value:.4g}' for value in values)} {unit}")
    return [statistics.median(values) for values in figures.values()]


def p95(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(len(values) * 0.95) - 1]


def require(condition: object, problem: str) -> None:
    """A figure for work that was not done is worth nothing."""
    if not condition:
        raise SystemExit(f"The measurement is void: {problem}")


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}"
    )
