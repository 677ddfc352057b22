"""Takes a wheel that was built elsewhere, as by an exported script. None of it is run here."""

import shutil
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path

from builds.accounts import recipe_secrets
from builds.artifacts import store
from builds.core import full_disk
from builds.core.errors import BadInput, UserFacingError
from builds.core.hashing import sha256_of_file
from builds.models import Artifact, User, WheelUpload
from builds.products.verification import Check, Verification
from builds.products.wheels import archive, labelling, statements
from builds.products.wheels.labelling import Stamp
from builds.products.wheels.members import OnProgress
from builds.protocol import messages
from builds.protocol.events import ArtifactInfo
from builds.recipes import variants

BUILD_NUMBER = 0  # no build has it
LABEL_INLINE_BYTES = 50 * 2**20  # unpacked. A wheel of this size takes well under a second
NOT_VERIFIED = "It was uploaded. Run `tfwizard verify --server` on a machine that it is for."


def begin(
    chunks: Iterable[bytes], filename: str, statement: statements.Statement, owner: User
) -> WheelUpload:
    """Runs the quick checks. A large wheel is left for `label_waiting` to finish."""
    store.require_safe_name(filename)
    upload = WheelUpload(owner=owner, filename=filename)
    upload.folder.mkdir(parents=True)
    try:
        original = upload.folder / filename
        remedy = "An admin can raise TFWIZARD_WHEEL_LIMIT_MB."
        store.write_chunks(chunks, original, filename, messages.wheel_limit(), remedy)
        stamp, upload.stated = statements.describe(original, statement)
        stamp = stamp.model_copy(update={"recipe": recipe_secrets.hidden(stamp.recipe)})
        upload.stamp_data = stamp.model_dump(mode="json")
        upload.keeps_original = not _holds_secrets(original)
        with zipfile.ZipFile(original) as members:
            is_small = sum(member.file_size for member in members.infolist()) < LABEL_INLINE_BYTES
        if is_small:
            upload.artifact = _label(upload, lambda share: None)
            shutil.rmtree(upload.folder)
        else:
            upload.save()
    except BaseException:
        shutil.rmtree(upload.folder, ignore_errors=True)
        raise
    return upload


def wait_for(upload: WheelUpload, seconds: float) -> Artifact | None:
    """Raises the error that prevented its labelling, if there was one."""
    deadline = time.monotonic() + seconds
    while not (upload.artifact or upload.error_data) and time.monotonic() < deadline:
        time.sleep(0.25)
        upload.refresh_from_db()
    if upload.error_data:
        raise BadInput(**upload.error_data)
    return upload.artifact


def label_waiting() -> None:
    """Called by housekeeping. An upload that a restart interrupted is labelled from the start."""
    waiting = WheelUpload.objects.filter(artifact=None, error_data__isnull=True)
    for upload in waiting.order_by("created_at"):
        _finish(upload)


def _finish(upload: WheelUpload) -> None:
    row = WheelUpload.objects.filter(pk=upload.pk)

    def on_progress(share: float) -> None:
        if (percent := int(share * 20) * 5) != upload.percent:
            upload.percent = percent
            row.update(percent=percent)

    try:
        row.update(artifact=_label(upload, on_progress), percent=100)
    except UserFacingError as error:
        row.update(error_data=error.as_data())
    except OSError as error:
        lost = BadInput("upload-lost", f"The file could not be used: {error}.", "Upload it again.")
        row.update(error_data=(full_disk.FULL if full_disk.caused(error) else lost).as_data())
    shutil.rmtree(upload.folder, ignore_errors=True)


def _label(upload: WheelUpload, on_progress: OnProgress) -> Artifact:
    """A repeat is harmless."""
    original = upload.folder / upload.filename
    checksum = sha256_of_file(original)
    stamp = Stamp.model_validate(upload.stamp_data | {"source": f"sha256:{checksum}"})
    out = upload.folder / "out"
    wheel = labelling.apply(
        original, out, stamp, BUILD_NUMBER, on_progress, uploaded=True, sha256=checksum
    )
    tags = labelling.check_tags(archive.read(original), stamp.recipe)
    verification = Verification(
        status="not-run-here",
        summary=NOT_VERIFIED,
        checks=(tags, Check.of("trial", "skipped", NOT_VERIFIED)),
        needs=stamp.needs(archive.read(wheel)),
        requirements=variants.requirements(stamp.recipe),
    )
    info = ArtifactInfo(
        filename=wheel.name,
        sha256=sha256_of_file(wheel),
        size=wheel.stat().st_size,
        verification=verification,
    )
    artifact = Artifact(
        uploaded_by=upload.owner,
        original_sha256=checksum,
        original_filename=upload.filename if upload.keeps_original else "",
        recipe_data=stamp.recipe.as_data(),
        stated=upload.stated,
    )
    if upload.keeps_original:
        store.check(wheel, info)  # a rejected wheel must leave no original behind
        store.place(original, artifact.original_path)
    return store.add_new(artifact, wheel, info, publish=True)


def _holds_secrets(wheel: Path) -> bool:
    """The stamp of an earlier version has whole patches, and any credential of its recipe."""
    stamp = labelling.stamp_in(archive.read(wheel))
    return bool(
        stamp and (stamp.recipe.patches or recipe_secrets.hidden(stamp.recipe) != stamp.recipe)
    )
