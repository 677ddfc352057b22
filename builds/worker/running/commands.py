"""Executes Run steps, and decides whether a step that failed is worth another try."""

import glob
import re
import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from builds.core.errors import BuildFailure
from builds.core.settings import settings
from builds.diagnosis import diagnose
from builds.plans.steps import Run, expand
from builds.protocol.events import Event, Recovered
from builds.worker.fetching.downloads import DownloadFailed
from builds.worker.run_context import RunContext
from builds.worker.running.session import Session, system_variables
from builds.worker.source.files import Files

DOWNLOAD_PAUSES = (2, 10, 30)
MEMORY_RETRIES = 3


class CommandFailed(BuildFailure):
    """The cause is in the command's output, which diagnosis reads."""

    status = 0


def run_step(
    step: Run,
    session: Session,
    files: Files,
    *,
    machine_env: Mapping[str, str] | None = None,
    on_output: Callable[[bytes], None] | None = None,
) -> None:
    context = session.context
    argv = [expand(argument, files.seen) for argument in step.argv]
    env = {name: context.reveal(expand(value, files.seen)) for name, value in step.env.items()}
    context.print(f"$ {shlex.join(argv)}")
    status = session.run(
        list(map(context.reveal, argv)),
        env={**system_variables(), **(machine_env or {}), **env},
        cwd=expand(step.cwd, files.seen),
        stdout=step.stdout and expand(step.stdout, files.seen),
        timeout=step.timeout_seconds,
        on_output=on_output,
    )
    if status:
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        failure = CommandFailed(f"{step.stage}-failed", f"“{step.title}” {ending}.", step.remedy)
        failure.status = status
        raise failure
    escaped = {name: glob.escape(path) for name, path in files.host.items()}
    for pattern in step.creates:
        if not glob.glob(expand(pattern, escaped)):  # noqa: PTH207
            raise CommandFailed(
                f"{step.stage}-failed",
                f"“{step.title}” reported success, but did not write {pattern}.",
                step.remedy,
            )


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
