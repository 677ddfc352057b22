"""Small charts of an attempt's samples, as coordinates for SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

from builds.protocol.events import Progress

WIDTH, HEIGHT = 300, 50


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    points: str

    @property
    def area(self) -> str:
        return f"0,{HEIGHT} {self.points} {WIDTH},{HEIGHT}"


def charts(samples: Sequence[Progress], *, running: bool) -> list[Chart]:
    """Each is read at its newest value while the attempt runs, and at its peak afterwards."""
    if len(samples) < 2 or samples[-1].at <= samples[0].at:
        return []
    length = samples[-1].at - samples[0].at
    times = [(sample.at - samples[0].at) / length for sample in samples]
    # Samples after the compile carry no count.
    done: list[int] = []
    for sample in samples:
        done.append(sample.done or (done[-1] if done else 0))
    total = max(sample.total for sample in samples)
    cores = [sample.cpu_percent / 100 for sample in samples]
    memory = [sample.memory_bytes / 2**30 for sample in samples]

    def reading(values: list[float], unit: str) -> str:
        peak = f"peak {max(values):.1f} {unit}"
        return f"{values[-1]:.1f} now, {peak}" if running else peak

    return [
        Chart("Actions", f"{done[-1]:,} of {total:,}", _points(times, done, total)),
        Chart("CPU", reading(cores, "cores"), _points(times, cores, max(*cores, 1))),
        Chart("Memory", reading(memory, "GB"), _points(times, memory, max(memory))),
    ]


def _points(times: Sequence[float], values: Sequence[float], top: float) -> str:
    return " ".join(
        f"{time * WIDTH:.1f},{HEIGHT * (1 - value / (top or 1)):.1f}"
        for time, value in zip(times, values, strict=True)
    )
