"""Runs commands through an agent, so that ending the session ends everything that they started."""

import contextlib
import json
import queue
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from builds.core.errors import BuildFailure
from builds.core.settings import settings
from builds.worker import agent, stalls
from builds.worker.run_context import RunContext

AGENT = Path(agent.__file__)


class Session:
    """By itself it confines nothing. `Sandbox` does."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.stall_seconds: float = settings().stalled_after_minutes * 60
        self._frames: queue.Queue[tuple[bytes, bytes] | None] = queue.Queue(maxsize=256)

    def launcher(self) -> list[str]:
        return [sys.executable, "-P", str(AGENT), uuid.uuid4().hex]

    def launcher_environment(self) -> dict[str, str] | None:
        return None

    def __enter__(self) -> Self:
        # Its own session: Ctrl-C in a terminal must reach the worker, which then ends this.
        self._process = subprocess.Popen(
            self.launcher(),
            env=self.launcher_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._reader = threading.Thread(
            target=self._read_frames, args=(self._process.stdout,), daemon=True
        )
        self._reader.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def close(self) -> None:
        assert self._process.stdin and self._process.stderr
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        deadline = time.monotonic() + 20
        while self._process.poll() is None or self._reader.is_alive():
            with contextlib.suppress(queue.Empty):
                self._frames.get(timeout=0.02)
            if time.monotonic() > deadline:
                self._process.kill()
                break
        self._process.wait()
        self._process.stderr.close()

    def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: str | None = None,
        stdout: str | None = None,
        timeout: float | None = None,
        on_output: Callable[[bytes], None] | None = None,
    ) -> int:
        """The exit status. Output goes to `on_output`, or else to the job's log.

        A timeout or a cancellation raises, and the session must then be left.
        """
        self.context.check()
        self._send({"argv": list(argv), "env": dict(env), "cwd": cwd, "stdout": stdout})
        started = time.monotonic()
        watch = stalls.Watch(Path(argv[0]).name, self.stall_seconds)
        while timeout is None or time.monotonic() - started < timeout:
            self.context.check()
            watch.check()
            try:
                frame = self._frames.get(timeout=0.1)
            except queue.Empty:
                continue
            if frame is None:
                raise self._ended()
            if frame[0] == agent.EXIT:
                return int(frame[1])
            watch.read(frame[1])
            (on_output or self.context.log)(frame[1])
        raise BuildFailure(
            "timeout",
            f"{Path(argv[0]).name} was still running after {timeout:.0f} seconds.",
            "Its last lines in the log show what it was waiting for.",
        )

    def capture(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: str | None = None,
        timeout: float | None = None,
    ) -> tuple[int, str]:
        """The exit status and output of a command that prints little."""
        output = bytearray()
        status = self.run(argv, env=env, cwd=cwd, timeout=timeout, on_output=output.extend)
        return status, output.decode(errors="replace")

    def interrupt(self) -> None:
        """Asks the running command to end. Any thread may call it."""
        self._send(agent.INTERRUPT)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # the reader notices that the agent is gone
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _ended(self) -> BuildFailure:
        assert self._process.stderr
        self._process.kill()
        said = self._process.stderr.read(2000).decode(errors="replace").strip()
        return BuildFailure(
            "sandbox-ended",
            f"The process that runs the build's commands ended early. {said}".strip(),
            "Look for a lack of memory in the worker's system log, then retry.",
        )

    def _read_frames(self, stream: IO[bytes]) -> None:
        with stream:
            while len(header := stream.read(agent.HEADER.size)) == agent.HEADER.size:
                kind, size = agent.HEADER.unpack(header)
                self._frames.put((kind, stream.read(min(size, agent.MAX_FRAME))))
        self._frames.put(None)
