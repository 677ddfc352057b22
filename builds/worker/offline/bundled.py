"""What imported bundles have put in the cache."""

from pathlib import Path

from builds.core.folders import cache_folder
from builds.plans import debian
from builds.worker.storage import cache


def records_folder() -> Path:
    return cache_folder() / "bundles"


def addresses() -> list[str]:
    """Addresses whose content is here, so that nothing has to reach them."""
    files = sorted(records_folder().glob("*/addresses"))
    return [line for file in files for line in file.read_text().splitlines()]


def has_npm_package() -> bool:
    return any(address.startswith("npm:") for address in addresses())


def has_debian_source() -> bool:
    packages = debian.packages().values()
    return all(cache.location("downloads", package.sha256).is_dir() for package in packages)
