"""A full disk on the server: telling it from other faults, and keeping room to start on one."""

import errno
import os
import shutil
from contextlib import suppress

from builds.core.errors import UserFacingError
from builds.core.folders import data_folder

RESERVE_BYTES = 4 * 2**20  # enough to open the database and sign an admin in
FULL = UserFacingError(
    "disk-full", "The server's disk is full.", "Free some space in its data folder's disk."
)


def is_full() -> bool:
    return shutil.disk_usage(data_folder()).free < 2 * RESERVE_BYTES


def caused(error: BaseException | None) -> bool:
    """On a full disk, SQLite may say only "disk I/O error" or that it cannot open its file."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if type(error).__name__ != "OperationalError":
        return False
    return "disk is full" in str(error) or "No space left" in str(error) or is_full()


def keep_reserve() -> None:
    reserve = data_folder() / "reserve"
    if not reserve.exists() and shutil.disk_usage(data_folder()).free > 4 * RESERVE_BYTES:
        with suppress(OSError):
            reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros might take no room


def release_reserve_if_full() -> None:
    if is_full():
        (data_folder() / "reserve").unlink(missing_ok=True)
