"""Where a file came from, and how it was verified."""

from typing import Any

from builds.models import Artifact, Attempt
from builds.products.wheels import archive
from builds.products.wheels.labelling import NamedPatch, stamp_in
from builds.recipes.recipe import Recipe

PROVENANCE_FORMAT = 1


def of(artifact: Artifact) -> dict[str, Any]:
    attempt = artifact.compile_attempt
    plan = attempt.plan if attempt else None
    recipe = plan.recipe if plan else artifact.recipe
    return {
        "format": PROVENANCE_FORMAT,
        "file": {"name": artifact.filename, "sha256": artifact.sha256, "size": artifact.size},
        "origin": _origin(artifact, attempt),
        "recipe": recipe.as_data(),
        "stated": artifact.stated,
        "source": (artifact.build.source or None) if artifact.build else None,
        "patches": _patches(artifact, recipe),
        "toolchain": attempt.locks_data if attempt else {},
        "steps": [step.model_dump(mode="json") for step in plan.steps] if plan else [],
        "status": artifact.status or None,
        "verification": artifact.verification_data,
        "later_trials": [
            {"sent_by": report.sent_by.username, **report.verification_data}
            for report in artifact.reports.select_related("sent_by")
        ],
    }


def _origin(artifact: Artifact, attempt: Attempt | None) -> dict[str, Any]:
    at = artifact.created_at.isoformat(timespec="seconds")
    if (build := artifact.build) is None:
        uploader = str(artifact.uploaded_by)
        return {"kind": "upload", "by": uploader, "at": at, "sha256": artifact.original_sha256}
    return {
        "kind": "build",
        "by": build.owner.username,
        "at": at,
        "build": build.pk,
        "attempt": attempt.number if attempt else None,
        "worker": attempt.worker.name if attempt else None,
        "overruled": build.overruled,
    }


def _patches(artifact: Artifact, recipe: Recipe) -> list[dict[str, str]]:
    named = list(map(NamedPatch.of, recipe.patches))
    if artifact.uploaded_by_id and artifact.path.exists() and not named:
        stamp = stamp_in(archive.read(artifact.path))
        named = list(stamp.patches) if stamp else []
    own = [{"name": each.name, "from": "user", "sha256": each.sha256} for each in named]
    switched_on = [name for name, is_on in recipe.cures.items() if is_on]
    cures = dict.fromkeys((*recipe.fixes, *switched_on))
    return [*({"name": name, "from": "catalog"} for name in cures), *own]
