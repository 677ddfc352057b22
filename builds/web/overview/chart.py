"""The geometry of the history's chart, in percent, so that it fits any width."""

from collections import Counter
from dataclasses import dataclass

from builds.models import Build, State
from builds.recipes.wording import duration

MINUTE, HOUR = 60, 3600
ROUND_STEPS = (1, 5, 10, 30, *(MINUTE * n for n in (1, 2, 5, 10, 30)), HOUR, 2 * HOUR, 4 * HOUR)
MOST_STEPS = 4
FEWEST_SLOTS = 20  # keeps the bars of a short history slim
SHORTEST_BAR = 2.0  # a build that failed at once must still show


@dataclass(frozen=True)
class Bar:
    build: Build
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    lines: list[tuple[float, str]]  # y and label
    outcomes: list[tuple[str, int]]


def chart(newest_first: list[Build]) -> Chart | None:
    timed = [
        (build, build.duration.total_seconds())
        for build in reversed(newest_first)
        if not build.is_active and build.duration is not None
    ]
    if not timed:
        return None
    longest = max(1, *(seconds for _, seconds in timed))
    fitting = (step for step in ROUND_STEPS if step * MOST_STEPS >= longest)
    step = next(fitting, (longest // (MOST_STEPS * HOUR) + 1) * HOUR)
    steps = int(-(-longest // step))
    slot = 100 / max(len(timed), FEWEST_SLOTS)
    bars = []
    for place, (build, seconds) in enumerate(timed):
        height = max(100 * seconds / (steps * step), SHORTEST_BAR)
        box = ((place + 0.15) * slot, 100 - height, 0.7 * slot, height)
        bars.append(Bar(build, *(round(number, 2) for number in box)))
    counts = Counter(build.state for build, _ in timed)
    return Chart(
        bars,
        lines=[(round(100 - 100 * n / steps, 2), duration(n * step)) for n in range(steps + 1)],
        outcomes=[(state, counts[state]) for state in State.values if counts[state]],
    )
