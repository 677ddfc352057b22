"""Compiled work lies in one worker's cache, so a build that goes on from it belongs there."""

from django.utils import timezone

from builds.models import Attempt, Build, State
from builds.plans.steps import STAGES

COMPILING = STAGES[STAGES.index("compile") :]
MAX_ANCESTORS = 5


def earlier_compile(build: Build) -> Attempt | None:
    """The last attempt to compile, of this build or of the unsuccessful ones that it retries."""
    source: Build | None = build
    for _ in range(MAX_ANCESTORS):
        if source is None or source.state == State.SUCCEEDED:
            break
        if source.attempt_count:
            attempts = source.attempts.defer("plan_data", "locks_data", "samples_data")
            compiled = attempts.filter(stage__in=COMPILING, finished_at__isnull=False).reverse()
            if attempt := next((each for each in compiled if not each.verifies_only), None):
                return attempt
        source = source.parent
    return None


def is_worth_waiting_for(build: Build, earlier: Attempt) -> bool:
    """For as long as that attempt ran. After that, compiling elsewhere would have been as quick."""
    is_same_cache = not build.recipe.runs_own_code or build.owner_id == earlier.build.owner_id
    waiting_since = max(build.created_at, earlier.finished_at or build.created_at)
    is_early = timezone.now() - waiting_since < earlier.duration
    return is_same_cache and build.digest == earlier.build.digest and is_early
