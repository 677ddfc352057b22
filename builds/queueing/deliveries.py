"""An attempt's files, from their first chunk until they enter the store."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import transaction

from builds.artifacts import store
from builds.core.errors import BadInput
from builds.core.hashing import sha256_of_file
from builds.logs.append import append_at
from builds.models import Attempt, Build
from builds.protocol import messages
from builds.protocol.events import ArtifactInfo

MAX_FILES = 100
logger = logging.getLogger(__name__)


class Damaged(Exception):
    """A file is not what the worker described, and must be sent again."""


def incoming_folder() -> Path:
    return Path(settings.DATA, "incoming")


def _path(attempt: Attempt, sha256: str) -> Path:
    return incoming_folder() / str(attempt.pk) / sha256


def receive(attempt: Attempt, sha256: str, offset: int, chunk: bytes) -> int:
    path = _path(attempt, sha256)
    if offset + len(chunk) > messages.wheel_limit():
        raise BadInput(
            "file-too-large",
            f"The server takes no file above {messages.wheel_limit() // 2**20} MB.",
            "An admin can raise TFWIZARD_WHEEL_LIMIT_MB.",
        )
    if not path.exists() and len(list(path.parent.glob("*"))) >= MAX_FILES:
        raise BadInput("too-many-files", f"A build may produce {MAX_FILES} files at most.")
    return append_at(path, offset, chunk)


def require_intact(attempt: Attempt, products: Sequence[ArtifactInfo]) -> None:
    received = {path.name: path for path in _path(attempt, "").glob("*")}
    for product in products:
        if (path := received.get(product.sha256)) is None:
            raise Damaged(product.filename)
        if sha256_of_file(path) != product.sha256:
            path.unlink()
            raise Damaged(product.filename)


def store_all(
    attempt: Attempt, products: Sequence[ArtifactInfo], *, publish: bool
) -> BadInput | None:
    """If the store rejects a file, all are stored unpublished, and its error is returned."""
    try:
        with transaction.atomic():
            for product in products:
                _add(attempt, product, publish=publish)
        return None
    except BadInput as rejection:
        for product in products:
            try:
                _add(attempt, product, publish=False)
            except BadInput as error:
                store.add_rejected(
                    attempt.build, _path(attempt, product.sha256), product, error.message
                )
        return rejection


def _add(attempt: Attempt, product: ArtifactInfo, *, publish: bool) -> None:
    try:
        store.add(attempt.build, _path(attempt, product.sha256), product, publish=publish)
    except (BadInput, OSError, DatabaseError):  # the worker waits out the last two
        raise
    except Exception as error:  # it would be sent, and fail, for ever
        logger.exception("The store failed on %r of %s", product.filename, attempt)
        raise BadInput(
            "internal-error",
            f"tfwizard itself failed, as it read the file: {error!r}.",
            "Please report it, with the server's log.",
        ) from error


def stored_files(build: Build) -> list[ArtifactInfo]:
    """The build's stored files, as a worker needs them to verify them again."""
    attempts = build.attempts.only("build", "products_data")
    records = {each.sha256: each.build_record for a in attempts for each in a.products}
    return [
        ArtifactInfo(
            filename=file.filename,
            sha256=file.sha256,
            size=file.size,
            verification=file.verification,
            build_record=records.get(file.sha256),
        )
        for file in build.artifacts.order_by("pk")
    ]


def discard(attempt: int) -> None:
    shutil.rmtree(incoming_folder() / str(attempt), ignore_errors=True)
