"""The first process of a sandbox. It runs the commands that it is sent, one at a time.

It stays between commands so that Bazel's server does too, and it ends when its input closes,
which also happens when the worker is killed. It runs as a script, without site packages.
"""

import contextlib
import json
import os
import shutil
import struct
import subprocess
import sys
import threading
from typing import IO, Any

OUTPUT, EXIT = b"o", b"x"
HEADER = struct.Struct("!cI")
MAX_FRAME = 1 << 16
INTERRUPT = "interrupt"
MARKER = "TFWIZARD_SANDBOX_ID"
PR_SET_CHILD_SUBREAPER = 36

_sending = threading.Lock()
_running: list[subprocess.Popen[bytes]] = []


def send(kind: bytes, data: bytes) -> None:
    with _sending:
        sys.stdout.buffer.write(HEADER.pack(kind, len(data)) + data)
        sys.stdout.buffer.flush()


def relay(output: IO[bytes]) -> None:
    with output, contextlib.suppress(BrokenPipeError):
        while data := os.read(output.fileno(), MAX_FRAME):
            send(OUTPUT, data)


def run(command: dict[str, Any]) -> None:
    try:
        status = wait_for(command)
    except (OSError, ValueError) as error:
        send(OUTPUT, f"{command['argv'][0]}: cannot be run: {error}\n".encode(errors="replace"))
        status = 127
    send(EXIT, str(status).encode())


def wait_for(command: dict[str, Any]) -> int:
    with contextlib.ExitStack() as stack:
        target = command["stdout"]
        file = stack.enter_context(open(target, "wb")) if target else None  # noqa: PTH123
        # Windows would search this process's PATH, and not the command's.
        name, *arguments = command["argv"]
        is_bare = sys.platform == "win32" and not os.path.dirname(name)  # noqa: PTH120
        found = shutil.which(name, path=command["env"].get("PATH")) if is_bare else None
        process = subprocess.Popen(
            [found or name, *arguments],
            env=command["env"],
            cwd=command["cwd"],
            stdin=subprocess.DEVNULL,
            stdout=file or subprocess.PIPE,
            stderr=subprocess.PIPE if file else subprocess.STDOUT,
        )
    _running[:] = [process]
    relaying = threading.Thread(target=relay, args=(process.stdout or process.stderr,), daemon=True)
    relaying.start()
    status = process.wait()
    relaying.join(5)  # a daemon that it started may hold the pipe open for ever
    return status


def adopt_orphans() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_strays(marker: str) -> None:
    """Without a PID namespace. Bazel's server detaches itself, but keeps its environment."""
    import psutil

    for _ in range(5):
        roots = [psutil.Process()]
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get(MARKER) == marker:
                roots.append(process)
        strays = roots[1:]
        for root in roots:
            with contextlib.suppress(psutil.Error):
                strays += root.children(recursive=True)
        if not strays:
            return
        for process in strays:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(strays, timeout=1)


def main(marker: str | None) -> None:
    if marker:
        adopt_orphans()
    for line in sys.stdin.buffer:
        command = json.loads(line)
        if command == INTERRUPT:
            for process in _running:
                process.terminate()
            continue
        if marker:
            command["env"][MARKER] = marker
        threading.Thread(target=run, args=(command,), daemon=True).start()
    if marker:
        end_strays(marker)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
