"""Decides whether a failed step is worth another try, a bounded number of times."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from builds.core.errors import BuildFailure
from builds.core.settings import settings
from builds.diagnosis import diagnose
from builds.protocol.events import Event, Recovered
from builds.worker.commands import CommandFailed
from builds.worker.downloads import DownloadFailed
from builds.worker.run_context import RunContext

DOWNLOAD_PAUSES = (2, 10, 30)
MEMORY_RETRIES = 3


class Recovery:
    def __init__(self, context: RunContext, report: Callable[[Event], None]) -> None:
        self.context = context
        self.report = report
        self.tries: Counter[tuple[str, str]] = Counter()

    def next_try(self, failure: BuildFailure, output: Path, jobs: int) -> int | None:
        """The number of jobs to try again with, or None to give up."""
        kind, download = _cause(failure, output)
        self.tries[kind, download] += 1
        count = self.tries[kind, download]
        if kind == "out-of-memory" and count <= MEMORY_RETRIES and jobs > 1:
            message = f"A process ran out of memory. Resuming with {jobs // 2} of {jobs} jobs."
            self.announce(Recovered(kind="out-of-memory", message=message))
            return jobs // 2
        if kind == "download-failed" and count <= len(DOWNLOAD_PAUSES):
            pause = DOWNLOAD_PAUSES[count - 1]
            self.context.print(failure.message)
            message = f"A download failed. Retry {count} of {len(DOWNLOAD_PAUSES)}, in {pause} s."
            self.announce(Recovered(kind="download-failed", message=message))
            self.context.wait(pause)
            return jobs
        return None

    def announce(self, event: Recovered) -> None:
        self.report(event)
        self.context.print(f"tfwizard: {event.message}")


def _cause(failure: BuildFailure, output: Path) -> tuple[str, str]:
    """Its kind, and which download it was, as each has its own retries."""
    if isinstance(failure, DownloadFailed):
        return "download-failed" if failure.transient else "", failure.url
    if not isinstance(failure, CommandFailed) or not output.exists():
        return "", ""
    with output.open("rb") as file:
        findings = diagnose(file)
    if not findings:
        return "", ""
    cause = findings[0]
    if cause.kind != "download-failed":
        return cause.kind, ""
    if settings().registries_only or cause.rule == "downloads-disabled":
        return "", ""
    near = " ".join([cause.text, *(line.text for line in cause.excerpt)])
    address = re.search(r"https?://[^\s,?\]]+", near)
    return cause.kind, address[0] if address else ""
