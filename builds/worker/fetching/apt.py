"""Finds a mirror of Debian in apt's configuration. Exported scripts apply the same rules."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/etc/apt")
# Those that the mirrors still carry. Vendors go on using older names.
SUITES = {
    "bullseye", "bookworm", "trixie", "forky", "duke", "sid", "oldstable", "stable", "testing",
    "unstable",
}  # fmt: skip


def debian_mirror() -> str | None:
    """Vendors also serve a `main` in a folder named `debian`, so Debian's key counts first."""
    entries = [entry for entry in _entries() if "main" in entry.split()]
    signed = [
        entry
        for entry in entries
        if "debian-archive" in entry and not re.search(r"-security\b|/updates\b", entry)
    ]
    if address := next(filter(None, map(_address, signed)), None):
        return address
    if any("universe" in entry.split() for entry in entries):  # Ubuntu lacks Debian's key
        return None
    for entry in entries:
        address = _address(entry)
        is_plausible = "signed-by" not in entry.lower() and SUITES.intersection(entry.split())
        if is_plausible and address and address.endswith("/debian"):
            return address
    return None


def _entries() -> Iterator[str]:
    """Lines of the old format, and paragraphs of the new."""
    yield from _read(FOLDER / "sources.list").splitlines()
    for file in sorted(FOLDER.glob("sources.list.d/*")):
        if file.suffix == ".list":
            yield from _read(file).splitlines()
        elif file.suffix == ".sources":
            paragraphs = re.split(r"\n\s*\n", _read(file))
            yield from (each for each in paragraphs if not re.search(r"(?i)enabled:\s*no", each))


def _address(entry: str) -> str | None:
    """`mirror+file:` names a list of addresses, as on Debian's cloud images."""
    if listed := re.search(r"\smirror\+file:(\S+)", entry):
        entry = _read(Path(re.sub("^/+", "/", listed[1])))
    found = re.search(r"(?<!\S)https?://\S+", entry)
    return found[0].rstrip("/") if found else None


def _read(file: Path) -> str:
    """Without its comments."""
    with suppress(OSError, ValueError):
        return re.sub(r"(?m)^[ \t]*#.*\n?|[ \t]#.*", "", file.read_text(errors="replace"))
    return ""
