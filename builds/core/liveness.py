"""A file for each process in the data folder, whose age says when it last did its work."""

from contextlib import suppress
from typing import Literal

from builds.core.folders import data_folder

Part = Literal["web", "housekeeping", "worker"]


def note_alive(part: Part) -> None:
    with suppress(OSError):
        (data_folder() / f"{part}-alive").touch()


def last_alive(part: Part) -> float:
    try:
        return (data_folder() / f"{part}-alive").stat().st_mtime
    except FileNotFoundError:
        return 0
