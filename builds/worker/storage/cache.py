"""The cache folder: entries that are made once, appear whole, and are checked at each use.

Beside an entry lie its files' checksums. A file is read again only if its size or one of its times
has changed, so an intact entry is quick to check.
"""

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
from builds.core.retry import every, retry
from builds.worker.run_context import RunContext

# The others, such as the compile caches, change as they are used.
CHECKSUMMED = ("downloads", "trees", "tools", "programs", "wheelhouses", "locks", "pins")
FEW_FILES = 100
_used: ContextVar[set[Path] | None] = ContextVar("used", default=None)


def key(*parts: object) -> str:
    return sha256_of(json.dumps(parts, sort_keys=True))[:20]


def location(kind: str, name: str) -> Path:
    return cache_folder() / kind / name


def entry(kind: str, name: str, make: Callable[[Path], None], context: RunContext) -> Path:
    """The folder `kind/name`. If it is missing or damaged, `make` fills a new one."""
    folder = location(kind, name)
    if not _is_intact(kind, name):
        with exclusive(folder, context):
            if folder.is_dir() and (damaged := _damage(kind, folder)):
                context.print(
                    f"The cache's {kind}/{name} is made again, as {damaged} is not as it was."
                )
                discard(folder)
            if not folder.is_dir():
                _make_whole(folder, make, has_checksums=kind in CHECKSUMMED)
    os.utime(folder)  # retention removes the entries unused for longest
    if (used := _used.get()) is not None:
        used.add(folder)
    return folder


def _is_intact(kind: str, name: str) -> bool:
    folder = location(kind, name)
    try:
        return folder.is_dir() and (kind not in CHECKSUMMED or _changed_file(folder) is None)
    except (OSError, ValueError):
        return False


def discard(folder: Path) -> None:
    """An entry that exists counts as whole, so it loses its name first."""
    doomed = folder.with_name(f".{folder.name}.draft")
    remove_tree(doomed)
    folder.rename(doomed)
    _checksums_file(folder).unlink(missing_ok=True)
    remove_tree(doomed)


def _damage(kind: str, folder: Path) -> str | None:
    if kind not in CHECKSUMMED:
        return None
    if not _checksums_file(folder).exists():
        if doubtful := _doubtful_without_checksums(kind, folder):
            return doubtful
        write_checksums(folder, folder)
    try:
        return _changed_file(folder)
    except (OSError, ValueError):
        return "its list of checksums"


def _doubtful_without_checksums(kind: str, folder: Path) -> str | None:
    """An earlier version made it. What is not available offline is kept, if it can be."""
    files = list(folder.iterdir())
    if kind == "downloads":
        return None if [sha256_of_file(file) for file in files] == [folder.name] else "its file"
    if kind == "wheelhouses":
        wheels = (file for file in files if file.suffix == ".whl")
        return next((file.name for file in wheels if not zipfile.is_zipfile(file)), None)
    return (
        "its list of checksums" if kind == "trees" and not folder.name.startswith("git-") else None
    )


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


def _make_whole(folder: Path, make: Callable[[Path], None], *, has_checksums: bool) -> None:
    pending = folder.with_name(f".{folder.name}.draft")
    remove_tree(pending)
    pending.mkdir()
    try:
        make(pending)
        if has_checksums:
            write_checksums(folder, pending)
            _sync(pending)
        pending.rename(folder)
    finally:
        remove_tree(pending)


def _sync(pending: Path) -> None:
    """After a power cut, an entry must not have its name and lack its content."""
    files = [name for name, _ in islice(files_under(pending), FEW_FILES + 1)]
    if len(files) > FEW_FILES and sys.platform == "linux":
        subprocess.run(["sync", "-f", pending], check=False)  # one call for the whole disk
        return
    for name in files:
        # A link may lead nowhere, and Windows syncs only what it may write.
        with suppress(OSError), Path(name).open("rb+" if os.name == "nt" else "rb") as file:
            os.fsync(file.fileno())


@contextmanager
def exclusive(folder: Path, context: RunContext) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0.5)
    try:
        lock.acquire()
    except Timeout:
        context.print(f"Waiting for another build, which is preparing {folder.name}")
        retry(lock.acquire, on=Timeout, pauses=every(0), wait=context.wait)
    try:
        yield
    finally:
        lock.release()


def _checksums_file(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.seal")


def write_checksums(folder: Path, content: Path) -> None:
    """Records that `folder` holds what is now in `content`, which may be about to become it."""
    stamps = dict(_stamps(str(content), ""))
    _save_checksums(folder, stamps, {name: _digest(content / name) for name in stamps})


def _changed_file(folder: Path) -> str | None:
    """The name of a file that is changed, missing or added. Raises if there are no checksums."""
    stamps = dict(_stamps(str(folder), ""))
    with _checksums_file(folder).open() as file:
        if file.readline().strip() == _summary(stamps):
            return None
        recorded_stamps, digests = json.load(file)
    for name in sorted(stamps.keys() | digests.keys()):
        if name not in stamps or name not in digests:
            return str(name)
        if stamps[name] != recorded_stamps[name] and _digest(folder / name) != digests[name]:
            return str(name)
    with suppress(OSError):  # only their times have changed, as after a move
        _save_checksums(folder, stamps, digests)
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
    return f"{sha256_of_file(file)} {bool(file.stat().st_mode & stat.S_IXUSR)}"


def sha256_of_tree(folder: Path, context: RunContext) -> str:
    listing = []
    for parent, folders, files in os.walk(folder):
        context.check()
        folders[:] = sorted(name for name in folders if name != ".git")
        for path in (Path(parent, name) for name in folders + sorted(files)):
            if path.is_symlink() or path.is_file():
                listing.append(f"{path.relative_to(folder).as_posix()}\0{_digest(path)}\0")
    return sha256_of(os.fsencode("".join(listing)))


def _summary(stamps: dict[str, str]) -> str:
    return sha256_of(json.dumps(stamps, sort_keys=True))


def _save_checksums(folder: Path, stamps: dict[str, str], digests: dict[str, str]) -> None:
    pending = _checksums_file(folder).with_suffix(f".seal-{os.getpid()}")
    with pending.open("w") as file:
        file.write(f"{_summary(stamps)}\n{json.dumps([stamps, digests])}")
        file.flush()
        os.fsync(file.fileno())
    pending.replace(_checksums_file(folder))
