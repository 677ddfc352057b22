"""Builds a file again, from the same source with the same tools."""

from builds.artifacts.provenance import attempt_behind
from builds.core.errors import BadInput
from builds.models import Artifact, Build, User
from builds.models.builds import ACTIVE
from builds.queueing.submission import submit_once


def exactly(artifact: Artifact, owner: User) -> Build:
    """A second click finds the build of the first."""
    attempt = attempt_behind(artifact)
    if attempt is None or attempt.plan is None or not attempt.source:
        raise BadInput(
            "not-built-here",
            f"This server has no record of the source and tools behind {artifact.filename}.",
            "Start a new build from its recipe.",
        )
    build = Build.objects.get(pk=attempt.build_id)
    under_way = build.retries.filter(
        state__in=ACTIVE, pinned_source=attempt.source, cancel_requested=False
    )
    # The plan's recipe, as `native` would mean something else on another worker.
    recipe = attempt.plan.recipe
    if build.recipe.compiler == "system":  # by its name, conda-forge's would be installed
        recipe = recipe.model_copy(update={"compiler": "system"})
    return submit_once(
        under_way,
        recipe,
        owner,
        jobs=build.jobs,
        overruled=build.overruled,
        licence_accepted=build.licence_accepted,
        parent=build,
        pinned_source=attempt.source,
        pinned_locks=attempt.locks,
    )
