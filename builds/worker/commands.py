"""Executes Run steps."""

import glob
import os
import shlex
import sys
from collections.abc import Callable, Mapping

from builds.core.errors import BuildFailure
from builds.plans.routes import windows
from builds.plans.steps import Run, expand
from builds.worker.files import Files
from builds.worker.session import Session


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
    argv = [expand(argument, files.seen) for argument in step.argv]
    env = {
        name: session.context.reveal(expand(value, files.seen)) for name, value in step.env.items()
    }
    session.context.print(f"$ {shlex.join(argv)}")
    status = session.run(
        list(map(session.context.reveal, argv)),
        env={**_required_by_system(), **(machine_env or {}), **env},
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


def _required_by_system() -> dict[str, str]:
    names = windows.SYSTEM_VARIABLES if sys.platform == "win32" else ()
    return {name: os.environ[name] for name in names if name in os.environ}
