"""Users' own files (replacement archives, graphs), kept under their SHA-256."""

import hashlib
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from builds.core.disk import Policy
from builds.core.errors import BadInput
from builds.core.folders import data_folder
from builds.core.settings import MB, settings
from builds.recipes.recipe import Recipe, Upload


def size_limit() -> int:
    return settings().upload_limit_mb * MB


def policy() -> Policy:
    return Policy(settings().keep_uploads_days, megabytes=0)


def folder() -> Path:
    return data_folder() / "uploads"


def path(sha256: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{64}", sha256):
        raise BadInput("bad-checksum", "A SHA-256 is 64 hexadecimal digits.")
    return folder() / sha256


def store(name: str, chunks: Iterable[bytes]) -> Upload:
    name = re.split(r"[/\\]", name)[-1][:200] or "upload"
    folder().mkdir(parents=True, exist_ok=True)
    digest, size, limit = hashlib.sha256(), 0, size_limit()
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder()) as scratch:
        draft = Path(scratch, "file")
        with draft.open("wb") as file:
            for chunk in chunks:
                size += len(chunk)
                if size > limit:
                    raise BadInput(
                        "upload-too-large",
                        f"{name} is larger than the limit of {limit // 2**20} MB.",
                        "Name it by URL, or ask an admin to raise TFWIZARD_UPLOAD_LIMIT_MB.",
                    )
                digest.update(chunk)
                file.write(chunk)
        if not size:
            raise BadInput("upload-empty", f"{name} is empty.")
        draft.replace(path(digest.hexdigest()))
    return Upload(name=name, sha256=digest.hexdigest())


def named_by(recipe: Recipe) -> list[Upload]:
    uploads = [Upload(name=one.name, sha256=one.sha256) for one in recipe.overrides if not one.url]
    return [*uploads, recipe.graph] if recipe.graph else uploads


def require_present(recipe: Recipe) -> None:
    for upload in named_by(recipe):
        if not path(upload.sha256).is_file():
            raise BadInput(
                "upload-missing",
                f"The server has no upload with the checksum of {upload.name} ({upload.sha256}).",
                "Upload the file, then submit again.",
            )
        path(upload.sha256).touch()  # retention counts from its last use
