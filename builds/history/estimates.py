"""How long a running build still needs, and whether it is slow or stuck."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from django.template.defaultfilters import pluralize
from django.utils import timezone

from builds.models import Attempt, State
from builds.protocol.events import Progress

PAST_ATTEMPTS = 8
MAX_PACE_RATIO = (
    2.5  # a past build that was this much faster or slower had another cache or machine
)
MIN_TIME_FOR_PACE = timedelta(minutes=1)
SETTLED_TOTAL = 0.95  # Bazel's total grows as it discovers actions
STALL_AFTER = timedelta(minutes=5)
IDLE_CPU_PERCENT = 5


@dataclass(frozen=True)
class Estimate:
    least: timedelta
    most: timedelta
    basis: str


@dataclass(frozen=True)
class Stall:
    """No action has finished for this long."""

    length: timedelta
    cpu_is_busy: bool


def time_remaining(attempt: Attempt) -> Estimate | None:
    """None where there is no basis for one."""
    if attempt.state != State.RUNNING or not attempt.stages:
        return None
    now = timezone.now()
    samples = _compile_samples(attempt) if attempt.stage == "compile" else []
    guesses = (_remaining_as_in(past, attempt, samples, now) for past in _similar(attempt))
    if remaining := [guess for guess in guesses if guess and guess > timedelta()]:
        basis = f"{len(remaining)} similar build{pluralize(remaining)}"
        return Estimate(min(remaining) * 0.8, max(remaining) * 1.25, basis)
    return _from_pace(samples, now)


def stall(attempt: Attempt) -> Stall | None:
    samples = _compile_samples(attempt)
    if attempt.state != State.RUNNING or attempt.stage != "compile" or not samples:
        return None
    since = next((b.at for a, b in reversed([*pairwise(samples)]) if a.done != b.done), None)
    length = samples[-1].at - (since or samples[0].at)
    if length < STALL_AFTER:
        return None
    lately = [sample for sample in samples if samples[-1].at - sample.at <= STALL_AFTER]
    return Stall(length, max(sample.cpu_percent for sample in lately) >= IDLE_CPU_PERCENT)


def _similar(attempt: Attempt) -> Sequence[Attempt]:
    build = attempt.build
    alike = ("release", "package", "platform", "cuda", "until")
    past = Attempt.objects.filter(
        state=State.SUCCEEDED, **{f"build__{name}": getattr(build, name) for name in alike}
    )
    # One that only verified a wheel again says nothing about a compile.
    past = past.exclude(number__gt=1, plan_data__isnull=True)
    past = past.defer("plan_data", "locks_data").order_by("-pk")
    return list(past.filter(worker=attempt.worker_id)[:PAST_ATTEMPTS] or past[:PAST_ATTEMPTS])


def _compile_samples(attempt: Attempt) -> list[Progress]:
    """The samples of the last run of the compile stage that carry an action count."""
    stage = next((run for run in reversed(attempt.stages) if run.stage == "compile"), None)
    if stage is None:
        return []
    start = max([stage.started_at, *(recovery.at for recovery in attempt.recoveries)])
    end = stage.finished_at or timezone.now()
    return [sample for sample in attempt.samples if sample.total and start <= sample.at <= end]


def _remaining_as_in(
    past: Attempt, attempt: Attempt, samples: list[Progress], now: datetime
) -> timedelta | None:
    """What `past` still needed at the point where `attempt` is, at this attempt's pace."""
    current = attempt.stages[-1]
    same = next((run for run in past.stages if run.stage == current.stage), None)
    if not (same and same.finished_at and past.finished_at):
        return None
    spent, afterwards = now - current.started_at, past.finished_at - same.finished_at
    if not samples or spent < MIN_TIME_FOR_PACE:
        # Far past that build's time for this stage, it says nothing about this one.
        overdue = spent > same.duration * MAX_PACE_RATIO + MIN_TIME_FOR_PACE
        return None if overdue else max(same.duration - spent, timedelta()) + afterwards
    reached = next(
        (s.at for s in _compile_samples(past) if s.done >= samples[-1].done), same.finished_at
    )
    pace = spent / max(reached - same.started_at, timedelta(seconds=1))
    if not 1 / MAX_PACE_RATIO <= pace <= MAX_PACE_RATIO:
        return None
    return (same.finished_at - reached) * pace + afterwards


def _from_pace(samples: list[Progress], now: datetime) -> Estimate | None:
    """Actions differ a hundredfold in length, so the range is wide and spans two recent paces."""
    if not samples or now - samples[0].at < MIN_TIME_FOR_PACE:
        return None
    last, guesses = samples[-1], []
    for share in (0.6, 0.25):
        since = now - (now - samples[0].at) * share
        first = next((s for s in reversed(samples) if s.at <= since), samples[0])
        if last.done > first.done and first.total >= last.total * SETTLED_TOTAL:
            guesses.append((now - first.at) * (last.total - last.done) / (last.done - first.done))
    if not guesses or last.done >= last.total:
        return None
    return Estimate(min(guesses) * 0.5, max(guesses) * 2, "the pace of the compile so far")
