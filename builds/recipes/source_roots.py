"""Which files on a worker a submitted recipe may name."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.parse import unquote, urlsplit

from builds.core.errors import BadInput
from builds.core.folders import data_folder
from builds.core.settings import settings
from builds.recipes.recipe import ArchiveSource, FolderSource, GitSource, Recipe

# A URL with a host, or git's user@host:path.
REMOTE = re.compile(r"(?i)(https?|ssh|git)://|[\w.-]+@[\w.-]+:(?!:)")


def configured() -> tuple[str, ...]:
    roots = settings().source_roots
    if relative := [root for root in roots if not Path(root).expanduser().is_absolute()]:
        raise BadInput(
            "bad-setting", f"TFWIZARD_SOURCE_ROOTS holds {relative[0]!r}.", "Use full paths."
        )
    return tuple(str(Path(root).expanduser()) for root in roots)


def local_paths(recipe: Recipe) -> list[str]:
    addresses = [override.url for override in recipe.overrides if override.url]
    match recipe.source:
        case FolderSource(folder=folder):
            return [folder, *_local(addresses)]
        case GitSource(git=address) | ArchiveSource(archive=address):
            addresses.append(address)
    return _local(addresses)


def _local(addresses: list[str]) -> list[str]:
    return [
        unquote(urlsplit(address).path) if address.lower().startswith("file:") else address
        for address in addresses
        if not REMOTE.match(address)
    ]


def outside(recipe: Recipe, roots: Sequence[str]) -> list[str]:
    """Goes by name alone, as the files may be on another machine."""
    flavour = PureWindowsPath if recipe.target.system == "windows" else PurePosixPath
    return [
        name
        for name in local_paths(recipe)
        if ".." in flavour(name).parts or not any(map(flavour(name).is_relative_to, roots))
    ]


def require_allowed(recipe: Recipe) -> None:
    if names := outside(recipe, configured()):
        raise _not_allowed(names[0], configured())


def require_allowed_here(recipe: Recipe) -> None:
    """For the worker, where links can be followed."""
    roots, private = configured(), data_folder()
    for name in local_paths(recipe):
        path = Path(name).resolve()
        if not any(path.is_relative_to(Path(root).resolve()) for root in roots):
            raise _not_allowed(name, roots)
        if path.is_relative_to(private) or private.is_relative_to(path):
            raise BadInput(
                "source-not-allowed",
                f"{name} overlaps tfwizard's own data folder, which no build may read.",
                "Name a folder that holds only the source.",
            )


def _not_allowed(name: str, roots: Sequence[str]) -> BadInput:
    allowed = f"Allowed: {', '.join(roots)}." if roots else "None is allowed yet."
    return BadInput(
        "source-not-allowed",
        f"{name} is not under a folder that builds may read. {allowed}",
        "An admin lists such folders in TFWIZARD_SOURCE_ROOTS, on the server and on the worker.",
    )
