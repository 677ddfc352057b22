"""The cache folder: entries that are made once, appear whole, and are checked at each use."""

import json
import os
import shutil
import stat
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path

from filelock import FileLock, Timeout

from builds.core.disk import files_under
from builds.core.folders import cache_folder
from builds.core.hashing import sha256_of, sha256_of_file
from builds.worker import seals
from builds.worker.run_context import RunContext

# The others, such as the compile caches, change as they are used.
SEALED = ("downloads", "trees", "tools", "programs", "wheelhouses", "locks", "pins")
FEW_FILES = 100
_used: ContextVar[set[Path] | None] = ContextVar("used", default=None)


def key(*parts: object) -> str:
    return sha256_of(json.dumps(parts, sort_keys=True))[:20]


def location(kind: str, name: str) -> Path:
    return cache_folder() / kind / name


def entry(kind: str, name: str, make: Callable[[Path], None], context: RunContext) -> Path:
    """The folder `kind/name`. If it is missing or damaged, `make` fills a draft of it."""
    folder = location(kind, name)
    if not is_sound(kind, name):
        with exclusive(folder, context):
            if folder.is_dir() and (damaged := _damage(kind, folder)):
                context.print(
                    f"The cache's {kind}/{name} is made again, as {damaged} is not as it was."
                )
                discard(folder)
            if not folder.is_dir():
                _make_whole(folder, make, is_sealed=kind in SEALED)
    os.utime(folder)  # retention removes the entries unused for longest
    if (used := _used.get()) is not None:
        used.add(folder)
    return folder


def is_sound(kind: str, name: str) -> bool:
    folder = location(kind, name)
    try:
        return folder.is_dir() and (kind not in SEALED or seals.damage(folder) is None)
    except (OSError, ValueError):
        return False


def discard(folder: Path) -> None:
    """An entry that exists counts as whole, so it loses its name first."""
    doomed = folder.with_name(f".{folder.name}.draft")
    remove_tree(doomed)
    folder.rename(doomed)
    seals.path_of(folder).unlink(missing_ok=True)
    remove_tree(doomed)


def _damage(kind: str, folder: Path) -> str | None:
    if kind not in SEALED:
        return None
    if not seals.path_of(folder).exists():
        if doubtful := _doubtful_without_seal(kind, folder):
            return doubtful
        seals.write(folder, folder)
    try:
        return seals.damage(folder)
    except (OSError, ValueError):
        return "its seal"


def _doubtful_without_seal(kind: str, folder: Path) -> str | None:
    """An earlier version made it. What cannot be had again offline is kept if it can be."""
    files = list(folder.iterdir())
    if kind == "downloads":
        return None if [sha256_of_file(file) for file in files] == [folder.name] else "its file"
    if kind == "wheelhouses":
        wheels = (file for file in files if file.suffix == ".whl")
        return next((file.name for file in wheels if not zipfile.is_zipfile(file)), None)
    return "its seal" if kind == "trees" and not folder.name.startswith("git-") else None


@contextmanager
def recording() -> Iterator[set[Path]]:
    """Collects the entries asked for inside the block."""
    used: set[Path] = set()
    token = _used.set(used)
    try:
        yield used
    finally:
        _used.reset(token)


def is_recording() -> bool:
    return _used.get() is not None


def remove_tree(folder: Path) -> None:
    """Also removes what Bazel and overlayfs leave without write permission."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    for parent, folders, files in os.walk(folder):
        # Elsewhere a file's own mode does not matter, and it may be a hard link into the cache.
        for name in folders + files if os.name == "nt" else folders:
            if not (path := Path(parent, name)).is_symlink():
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)


def _make_whole(folder: Path, make: Callable[[Path], None], *, is_sealed: bool) -> None:
    draft = folder.with_name(f".{folder.name}.draft")
    remove_tree(draft)
    draft.mkdir()
    try:
        make(draft)
        if is_sealed:
            seals.write(folder, draft)
            _sync(draft)
        draft.rename(folder)
    finally:
        remove_tree(draft)


def _sync(draft: Path) -> None:
    """After a power cut, an entry must not have its name and lack its content."""
    files = [name for name, _ in islice(files_under(draft), FEW_FILES + 1)]
    if len(files) > FEW_FILES and sys.platform == "linux":
        subprocess.run(["sync", "-f", draft], check=False)  # one call for the whole disk
        return
    for name in files:
        # A link may lead nowhere, and Windows syncs only what it may write.
        with suppress(OSError), Path(name).open("rb+" if os.name == "nt" else "rb") as file:
            os.fsync(file.fileno())


@contextmanager
def exclusive(folder: Path, context: RunContext) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    announced = False
    while True:
        try:
            lock.acquire(timeout=0.5)
            break
        except Timeout:
            context.check()
            if not announced:
                context.print(f"Waiting for another build, which is preparing {folder.name}")
                announced = True
    try:
        yield
    finally:
        lock.release()
