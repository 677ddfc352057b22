"""The cache folder: entries that are made once, appear whole, and are safe to ask for twice."""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from builds.environment import cache_folder
from builds.worker.job import Job

_used: ContextVar[set[Path] | None] = ContextVar("used", default=None)


def key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def location(kind: str, name: str) -> Path:
    return cache_folder() / kind / name


def entry(kind: str, name: str, make: Callable[[Path], None], job: Job) -> Path:
    """The folder `kind/name`. If it is missing, `make` fills a draft, which then takes its name."""
    folder = location(kind, name)
    if not folder.is_dir():
        with _exclusive(folder, job):
            if not folder.is_dir():
                _make_whole(folder, make)
    os.utime(folder)  # retention removes the entries unused for longest
    if (used := _used.get()) is not None:
        used.add(folder)
    return folder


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


def _make_whole(folder: Path, make: Callable[[Path], None]) -> None:
    draft = folder.with_name(f".{folder.name}.draft")
    remove_tree(draft)
    draft.mkdir()
    try:
        make(draft)
        draft.rename(folder)
    finally:
        remove_tree(draft)


@contextmanager
def _exclusive(folder: Path, job: Job) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    announced = False
    while True:
        try:
            lock.acquire(timeout=0.5)
            break
        except Timeout:
            job.check()
            if not announced:
                job.say(f"Waiting for another build, which is preparing {folder.name}")
                announced = True
    try:
        yield
    finally:
        lock.release()
