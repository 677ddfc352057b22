"""A Reporter for `tfwizard build`: the log goes to the terminal, and the files to a folder."""

import contextlib
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from threading import Event as Flag

from builds.diagnosis import diagnose
from builds.errors import BadInput, BuildFailure
from builds.protocol import CacheFigures, Event, Outcome, Product, StageStarted

FAILED_FOLDER = "failed"


def local_build_tag() -> int:
    """A server numbers its builds. Here the time keeps a rebuild's filename apart."""
    return int(time.time())


def require_writable(out: Path) -> None:
    """Found out now, and not after the compile."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise BadInput("bad-folder", f"{out} cannot be written: {error.strerror}.") from error


class TerminalReporter:
    def __init__(self, out: Path, uploads: Mapping[str, Path]) -> None:
        self.out = out
        self.uploads = uploads
        self.cancelled = Flag()
        self.stages: list[StageStarted] = []
        self.cache: CacheFigures | None = None
        self.delivered: list[tuple[Path, Product]] = []
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - it lasts as long as the command

    def log(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # a closed pipe must not cost the build
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        with contextlib.suppress(OSError):
            self._log.write(data)

    def report(self, event: Event) -> None:
        if isinstance(event, StageStarted):
            self.stages.append(event)
        elif isinstance(event, CacheFigures):
            self.cache = event

    def deliver(self, file: Path, product: Product) -> None:
        # Apart, so that `pip install DIR/*.whl` never picks a wheel that failed.
        failed = product.verification and product.verification.status == "failed"
        folder = self.out / FAILED_FOLDER if failed else self.out
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{product.filename}.part"
        shutil.copyfile(file, draft)
        self.delivered.append((draft.replace(folder / product.filename), product))

    def fetch_upload(self, sha256: str, destination: Path) -> None:
        if sha256 not in self.uploads:
            raise BuildFailure(
                "upload-missing",
                f"The recipe names an uploaded file ({sha256[:12]}…), which only its server has.",
                "Build with --server, or give the file's path or address in the recipe.",
            )
        shutil.copyfile(self.uploads[sha256], destination)

    def summarise(self, outcome: Outcome) -> None:
        lines = ["", ", ".join(self._stage_times(outcome))]
        if self.cache:
            total = self.cache.hits + self.cache.executed
            lines.append(f"{self.cache.hits} of {total} actions came from the cache")
        for path, product in self.delivered:
            label = f" ({product.verification.label})" if product.verification else ""
            lines.append(f"{path}{label}")
        if outcome.state == "failed":
            lines += [*self._diagnosis(outcome), f"Failed: {outcome.message} {outcome.remedy}"]
        else:
            lines.append("Cancelled." if outcome.state == "cancelled" else "Done.")
        print("\n".join(line.rstrip() for line in lines), file=sys.stderr)

    def _stage_times(self, outcome: Outcome) -> list[str]:
        times = pairwise([*(event.at for event in self.stages), outcome.at])
        return [
            f"{event.stage} {(end - start).total_seconds():.0f} s"
            for event, (start, end) in zip(self.stages, times, strict=True)
        ]

    def _diagnosis(self, outcome: Outcome) -> list[str]:
        if outcome.code == "refused":
            return []
        self._log.seek(0)
        return [f"Cause: {found.cause}\nFix: {found.fix}" for found in diagnose(self._log)[:1]]
