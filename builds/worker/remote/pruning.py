"""Retention on a worker: removes what its cache has not used for longest."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from builds.core.disk import DAY, Candidate, Policy, files_under, size_of
from builds.core.folders import cache_folder
from builds.core.settings import settings
from builds.worker.offline import bundled
from builds.worker.storage import cache

# Locks and pins record choices, and programs may be running, so those kinds stay.
KINDS = ("downloads", "trees", "tools", "wheelhouses", "conda-packages")
# Another worker, or `tfwizard build`, may share the folder and be using what it last asked for.
SPARED_SECONDS = DAY


def survey() -> tuple[list[Candidate[Path]], int]:
    """What may be removed, and the size of the whole cache."""
    return [*_entries(), *_compiled_files()], size_of(cache_folder())


def surplus(candidates: list[Candidate[Path]], total: int) -> list[Path]:
    idle = _idle(candidates)
    policy = Policy(settings().keep_cache_days, settings().keep_cache_mb)
    return list(policy.surplus(idle, spared=total - sum(each.size for each in idle)))


def reclaimable(candidates: list[Candidate[Path]]) -> int:
    return sum(each.size for each in _idle(candidates))


def make_room(wanted_bytes: int) -> None:
    """Removes the oldest entries until the cache's disk has that much free, if it can."""

    def is_short() -> bool:
        return shutil.disk_usage(cache_folder()).free < wanted_bytes

    for candidate in _idle([*_entries(), *_compiled_files()]) if is_short() else ():
        remove(candidate.thing)
        if not is_short():
            return


def _idle(candidates: list[Candidate[Path]]) -> list[Candidate[Path]]:
    """Oldest first."""
    idle = (each for each in candidates if time.time() - each.last_used > SPARED_SECONDS)
    return sorted(idle, key=lambda each: each.last_used)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if time.time() - _last_used(path, path.lstat()) <= SPARED_SECONDS:
            return
        if path.is_dir():
            cache.discard(path)
        else:
            path.unlink()


def _entries() -> Iterator[Candidate[Path]]:
    lists = bundled.records_folder().glob("*/entries")
    from_bundles = {line for file in lists for line in file.read_text().splitlines()}
    for kind in KINDS:
        for entry in (cache_folder() / kind).glob("[!.]*"):
            with suppress(FileNotFoundError):
                if entry.is_dir() and f"{kind}/{entry.name}" not in from_bundles:
                    yield Candidate(entry, size_of(entry), entry.stat().st_mtime)


def _compiled_files() -> Iterator[Candidate[Path]]:
    """Bazel makes a missing result again. It could not fetch what a bundle brought."""
    is_offline = any(bundled.records_folder().glob("*"))
    for name in ("disk",) if is_offline else ("disk", "repository"):
        for folder in (cache_folder() / "compile").glob(f"[!.]*/{name}"):
            # A build can write here, and must not steer us elsewhere with a link.
            for file, status in () if folder.is_symlink() else files_under(folder):
                yield Candidate(Path(file), status.st_size, _last_used(Path(file), status))


def _last_used(path: Path, status: os.stat_result) -> float:
    """Measuring a folder reads it, so only a file's time of access means anything."""
    return status.st_mtime if path.is_dir() else max(status.st_mtime, status.st_atime)
