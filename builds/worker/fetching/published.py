"""The releases of TensorFlow on the package index that this machine's pip is set to use."""

import re
import subprocess
import sys

from builds import catalog
from builds.core import versions
from builds.core.errors import BuildFailure
from builds.worker.fetching import network

# pip lists only what it could install, so it is told to take a wheel for any glibc.
PLATFORMS = ("manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(17, 70)))
LISTING = re.compile(r"^Available versions: (.+)$", re.MULTILINE)
NOT_FOR_THIS_PYTHON = "No matching distribution found"


def releases() -> list[str]:
    """Oldest first, without release candidates."""
    pythons = catalog.releases()[-1].pythons()
    # The oldest finds patches of earlier series, and the newest the series still to come.
    answers = [_ask_pip(python) for python in (pythons[0], pythons[-1])]
    found = {
        versions.first(version, 3)
        for answer in answers
        for listing in LISTING.findall(answer)
        for version in listing.split(", ")
    }
    if not found:
        lines = [line for line in answers[0].splitlines() if NOT_FOR_THIS_PYTHON not in line]
        detail = f" pip said: {network.without_password(lines[-1])}" if lines else ""
        raise BuildFailure(
            "index-unreadable",
            f"pip found no release of tensorflow on its index.{detail}",
            "Check that this Python has pip, and what `pip config list` shows.",
        )
    return sorted(found, key=versions.numbers)


def missing_from_catalog(published: list[str]) -> list[str]:
    return [version for version in published if not _is_in_catalog(version)]


def _is_in_catalog(version: str) -> bool:
    release = catalog.find_release(version)
    return release is not None and release.is_known and versions.at_most(version, release.last)


def _ask_pip(python: str) -> str:
    argv = [sys.executable, "-m", "pip", "index", "versions", "tensorflow"]
    argv += ["--no-input", "--disable-pip-version-check", "--no-cache-dir"]
    argv += ["--python-version", python, "--only-binary", ":all:"]
    argv += [f"--platform={platform}" for platform in PLATFORMS]
    result = subprocess.run(
        argv, env=network.client_environment(), capture_output=True, text=True, errors="replace"
    )
    return result.stdout + result.stderr
