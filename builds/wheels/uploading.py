"""Takes a wheel that was built elsewhere, as by an exported script. None of it is run here."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from builds import uploads, wire
from builds.errors import BadInput
from builds.models import Artifact, User
from builds.protocol import Product
from builds.recipes import catalog, variants
from builds.recipes.recipe import Recipe
from builds.verification import Check, Verification
from builds.wheels import archive, labelling, store
from builds.wheels.labelling import Stamp

BUILD_NUMBER = 0  # no build has it
UNTRIED = "It was uploaded. Run `tfwizard verify --server` on a machine that it is for."


def add(chunks: Iterable[bytes], filename: str, recipe: Recipe | None, owner: User) -> Artifact:
    """Labels and publishes it. Without `recipe`, the wheel must hold one. A repeat is harmless."""
    store.require_safe_name(filename)
    uploads.folder().mkdir(parents=True, exist_ok=True)
    # Retention clears such drafts away, should this process be killed.
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=uploads.folder()) as scratch:
        original = Path(scratch, filename)
        _receive(chunks, original)
        info, checksum = archive.read(original), archive.sha256_of(original)
        stamp = _stamp(info, recipe).model_copy(update={"source": f"sha256:{checksum}"})
        _require_match(info, stamp, filename)
        wheel = labelling.apply(original, Path(scratch, "out"), stamp, BUILD_NUMBER, uploaded=True)
        verification = Verification(
            status="not-run-here",
            summary=UNTRIED,
            checks=(
                labelling.check_tags(info, stamp.recipe),
                Check.of("trial", "skipped", UNTRIED),
            ),
            needs=stamp.needs(info),
            requirements=variants.requirements(stamp.recipe),
        )
        product = Product(
            filename=wheel.name,
            sha256=archive.sha256_of(wheel),
            size=wheel.stat().st_size,
            verification=verification,
        )
        artifact = Artifact(
            uploaded_by=owner, original_sha256=checksum, recipe_data=stamp.recipe.as_data()
        )
        return store.keep(artifact, wheel, product, publish=True)


def _receive(chunks: Iterable[bytes], destination: Path) -> None:
    limit = wire.wheel_limit()
    with destination.open("wb") as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > limit:
                raise BadInput(
                    "upload-too-large",
                    f"{destination.name} is larger than the limit of {limit // 2**20} MB.",
                    "An admin can raise TFWIZARD_WHEEL_LIMIT_MB.",
                )
            file.write(chunk)


def _stamp(info: archive.WheelInfo, recipe: Recipe | None) -> Stamp:
    if stamp := labelling.stamp_for(info, recipe):
        return stamp
    raise BadInput(
        "recipe-needed",
        "The wheel does not say which CPU and GPU it is for.",
        "Name the recipe that it was built from.",
    )


def _require_match(info: archive.WheelInfo, stamp: Stamp, filename: str) -> None:
    recipe = stamp.recipe
    if labelling.package_of(info.project) is None:
        raise BadInput("not-tensorflow", f"{filename} is neither TensorFlow nor tflite-runtime.")
    tags = labelling.check_tags(info, recipe)
    project = labelling.check_project(info, recipe, built_here=False)
    if tags.outcome == "failed":
        problem = tags.detail
    elif project.outcome == "failed":
        problem = project.detail
    elif stamp.cpu == "native" and catalog.arch_of(recipe.platform) == "x86_64":
        problem = "The CPU `native` says nothing here; `tfwizard probe` tells its real name."
    else:
        return
    raise BadInput("wrong-recipe", f"The recipe does not describe {filename}. {problem}")
