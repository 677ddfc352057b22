"""The data folder and the cache folder."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import platformdirs

from builds.core.errors import BadInput
from builds.core.settings import settings

# Marks a data folder that other accounts could read, until the server has ended its sessions.
WAS_OPEN = "was-open"


def data_folder() -> Path:
    return Path(settings().data or platformdirs.user_data_dir("tfwizard")).expanduser().resolve()


def private_data_folder() -> Path:
    """The data folder, which afterwards exists and is closed to the machine's other accounts."""
    folder = data_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = folder.stat().st_mode
        if mode & stat.S_ISVTX:  # closing /tmp would break the machine
            raise BadInput(
                "bad-data-folder",
                f"The data folder {folder} is shared by all users, so it cannot be kept private.",
                "Set TFWIZARD_DATA to a folder inside it.",
            )
        if os.name != "nt" and mode & 0o077:
            folder.chmod(0o700)
            if (folder / "tfwizard.sqlite3").exists():
                (folder / WAS_OPEN).touch()
    except OSError as error:
        raise BadInput(
            "bad-data-folder",
            f"The data folder {folder} cannot be used: {error.strerror}.",
            "Set TFWIZARD_DATA to a folder that you own, or to a new one inside it.",
        ) from None
    return folder


@contextmanager
def lock_data_folder(role: Literal["server", "worker"]) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import, and most commands lock nothing

    try:
        held = FileLock(private_data_folder() / f"{role}.lock").acquire(timeout=0)
    except Timeout:
        raise BadInput(
            "data-in-use",
            f"A tfwizard {role} is already running on {data_folder()}.",
            "Stop it first, or set TFWIZARD_DATA to another folder.",
        ) from None
    with held:
        yield


def cache_folder() -> Path:
    """Downloads, toolchains and compile caches: all that can be made again."""
    if folder := settings().cache:
        return folder.expanduser().resolve()
    return (private_data_folder() / "cache").resolve()
