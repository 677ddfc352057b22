"""The TFWIZARD_* settings that the server, the worker and the commands share."""

import os
import stat
from pathlib import Path

import platformdirs

from builds.core.errors import BadInput

# Marks a data folder that other accounts could read, until the server has ended its sessions.
WAS_OPEN = "was-open"


def setting(name: str, default: str = "") -> str:
    return os.environ.get(f"TFWIZARD_{name}", "").strip() or default


def choice(name: str, *allowed: str) -> str:
    """One of `allowed`, the first by default."""
    value = setting(name, allowed[0]).lower()
    if value not in allowed:
        raise BadInput(
            "bad-setting", f"TFWIZARD_{name} is {value!r}.", f"Use one of: {', '.join(allowed)}."
        )
    return value


def switch(name: str) -> bool:
    on = ("1", "true", "yes", "on")
    return choice(name, "0", "false", "no", "off", *on) in on


def number(name: str, default: int) -> int:
    value = setting(name, str(default))
    if not value.isdecimal():
        raise BadInput("bad-setting", f"TFWIZARD_{name} is {value!r}.", "Use a whole number.")
    return int(value)


def data_folder() -> Path:
    return Path(setting("DATA", platformdirs.user_data_dir("tfwizard"))).expanduser().resolve()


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


def cache_folder() -> Path:
    """Downloads, toolchains and compile caches: all that can be made again."""
    if folder := setting("CACHE"):
        return Path(folder).expanduser().resolve()
    return (private_data_folder() / "cache").resolve()


def registries_only() -> bool:
    return choice("DOWNLOADS", "any", "registries") == "registries"
