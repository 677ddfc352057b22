"""A record of each file in a cache entry, by which damage is found before the entry is used.

A file is read again only if its size or one of its times has changed, so a sound entry is quick.
"""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from builds.core.hashing import sha256_of

Marks = dict[str, str]  # by a file's name in the entry


def path_of(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.seal")


def write(folder: Path, content: Path) -> None:
    """Seals `folder` as holding what is now in `content`, which may be its draft."""
    stamps = dict(_stamps(str(content), ""))
    _save(folder, stamps, {name: _digest(content / name) for name in stamps})


def damage(folder: Path) -> str | None:
    """The name of a file that is changed, missing or added. Raises if there is no seal."""
    stamps = dict(_stamps(str(folder), ""))
    with path_of(folder).open() as seal:
        if seal.readline().strip() == _summary(stamps):
            return None
        sealed_stamps, digests = json.load(seal)
    for name in sorted(stamps.keys() | digests.keys()):
        if name not in stamps or name not in digests:
            return str(name)
        if stamps[name] != sealed_stamps[name] and _digest(folder / name) != digests[name]:
            return str(name)
    with suppress(OSError):  # only their times have changed, as after a move
        _save(folder, stamps, digests)
    return None


def _stamps(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    """Bytecode is left out, as Python writes it beside the packages that it imports."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == "__pycache__" or entry.name.endswith((".pyc", ".pyo")):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _stamps(entry.path, f"{prefix}{entry.name}/")
            else:
                status = entry.stat(follow_symlinks=False)
                yield prefix + entry.name, f"{status.st_size} {status.st_mtime} {status.st_ctime}"


def _digest(file: Path) -> str:
    if file.is_symlink():
        return f"link {file.readlink()}"
    with file.open("rb") as stream:
        is_program = bool(file.stat().st_mode & stat.S_IXUSR)
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()} {is_program}"


def _summary(stamps: Marks) -> str:
    return sha256_of(json.dumps(stamps, sort_keys=True))


def _save(folder: Path, stamps: Marks, digests: Marks) -> None:
    draft = path_of(folder).with_suffix(f".seal-{os.getpid()}")
    with draft.open("w") as file:
        file.write(f"{_summary(stamps)}\n{json.dumps([stamps, digests])}")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path_of(folder))
