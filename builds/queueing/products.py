"""An attempt's files, from their first piece until they enter the store."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings

from builds import wire
from builds.errors import BadInput
from builds.logs.append import append_at
from builds.models import Attempt
from builds.protocol import Product
from builds.wheels import store

MAX_FILES = 100


class Damaged(Exception):
    """A file is not what the worker described, and must be sent again."""


def holding_folder() -> Path:
    return Path(settings.DATA, "incoming")


def _path(attempt: Attempt, sha256: str) -> Path:
    return holding_folder() / str(attempt.pk) / sha256


def receive(attempt: Attempt, sha256: str, offset: int, piece: bytes) -> int:
    path = _path(attempt, sha256)
    if offset + len(piece) > wire.wheel_limit():
        raise BadInput(
            "file-too-large",
            f"The server takes no file above {wire.wheel_limit() // 2**20} MB.",
            "An admin can raise TFWIZARD_WHEEL_LIMIT_MB.",
        )
    if not path.exists() and len(list(path.parent.glob("*"))) >= MAX_FILES:
        raise BadInput("too-many-files", f"A build may produce {MAX_FILES} files at most.")
    return append_at(path, offset, piece)


def require_whole(attempt: Attempt, products: Sequence[Product]) -> None:
    received = {path.name: path for path in _path(attempt, "").glob("*")}
    for product in products:
        if (path := received.get(product.sha256)) is None:
            raise Damaged(product.filename)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != product.sha256:
            path.unlink()
            raise Damaged(product.filename)


def keep(attempt: Attempt, products: Sequence[Product], *, publish: bool) -> None:
    for product in products:
        store.add(attempt.build, _path(attempt, product.sha256), product, publish=publish)


def discard(attempt: int) -> None:
    shutil.rmtree(holding_folder() / str(attempt), ignore_errors=True)
