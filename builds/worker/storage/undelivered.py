"""The worker's own copy of finished files that could not be handed over."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from builds.core.disk import Candidate, size_of, unpublished_policy
from builds.core.folders import data_folder


def folder() -> Path:
    return data_folder() / "undelivered"


def keep(files: Mapping[str, Path], build: int) -> str:
    """Takes files by their names. Returns a sentence that says where they are, if anywhere."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        place = Path(tempfile.mkdtemp(prefix=f"build-{build}-", dir=folder()))
        for name, file in files.items():
            try:
                os.link(file, place / Path(name).name)  # needs no room on a full disk
            except OSError:
                shutil.copyfile(file, place / Path(name).name)
    except OSError:
        return ""
    return f"The machine that built it keeps {', '.join(files)} in {place}."


def prune() -> None:
    candidates = []
    for place in folder().glob("build-*"):
        with suppress(FileNotFoundError):
            candidates.append(Candidate(place, size_of(place), place.stat().st_mtime))
    for place in unpublished_policy().surplus_after_a_day(candidates):
        shutil.rmtree(place, ignore_errors=True)
