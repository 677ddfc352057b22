"""The TFWIZARD_* settings that the server, the worker and the commands share."""

import os
from pathlib import Path

import platformdirs

from builds.errors import BadInput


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


def cache_folder() -> Path:
    """Downloads, toolchains and compile caches: all that can be made again."""
    return Path(setting("CACHE", str(data_folder() / "cache"))).expanduser().resolve()


def registries_only() -> bool:
    return choice("DOWNLOADS", "any", "registries") == "registries"
