"""Secrets that are made at first start and kept in the data folder."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from builds.core.folders import private_data_folder


def kept_secret(file: Path) -> str:
    if not file.exists():
        descriptor, draft = tempfile.mkstemp(dir=file.parent)
        with os.fdopen(descriptor, "w") as stream:
            stream.write(secrets.token_urlsafe(48))
        # Processes that start together must agree, so the first complete file wins.
        with suppress(FileExistsError):
            os.link(draft, file)
        Path(draft).unlink()
    return file.read_text().strip()


def worker_key() -> str:
    """Tells this worker from every other, wherever its data folder is moved."""
    return kept_secret(private_data_folder() / "worker-key")
