"""Times `tfwizard diagnose` on logs of 10 and 100 MB, start-up included, and reads its memory.

Run: python -m benchmarks.diagnose
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

LIMIT_SECONDS = 5
LIMIT_GROWTH_MB = 10
ORDINARY = (
    "[{n:,} / 35,428] Compiling tensorflow/core/kernels/op_{n}.cc; 3s local ... (8 actions)\n"
    "INFO: From Compiling tensorflow/core/platform/error_{n}.cc:\n"
    "In file included from ./tensorflow/core/lib/core/errors.h:{n},\n"
    "external/eigen_archive/Eigen/src/Core/Assign.h:{n}:21: warning: comparison of integer "
    "expressions of different signedness: 'int' and 'size_t' [-Wsign-compare]\n"
    '  198 |   for (int k = 0; k < size; k++) LOG(ERROR) << "error: " << k;\n'
    "      |                   ~~^~~~~~\n"
)
FAILURE = "gcc: fatal error: Killed signal terminated program cc1plus\n"


def as_in_ci(text: str) -> bytes:
    lines = (f"2026-01-02T03:04:05.678Z \x1b[32m{line}\x1b[0m\r\n" for line in text.splitlines())
    return "".join(lines).encode()


FORMS: dict[str, Callable[[str], bytes]] = {
    "plain": str.encode,
    "colours, CRLF, timestamps": as_in_ci,
    "UTF-16": lambda text: text.encode("utf-16-le"),
    "one line": lambda text: text.replace("warning", "note").replace("\n", " ").encode(),
}


def write_log(path: Path, encode: Callable[[str], bytes], megabytes: int) -> None:
    part = encode("".join(ORDINARY.format(n=n) for n in range(1000)))
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            file.write(part)
        file.write(encode("\n" * 600 + FAILURE))


def measure(log: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    argv = [sys.executable, "-m", "tfwizard", "diagnose", str(log), "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as child:
        assert child.stdout
        findings = json.load(child.stdout)["findings"]
        usage = os.wait4(child.pid, 0)[2]
    if [finding["kind"] for finding in findings] != ["out-of-memory"]:
        sys.exit(f"Wrong diagnosis: {findings}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    print(f"{'log':<27} {'MB':>4} {'wall s':>7} {'CPU s':>6} {'peak MB':>8}")
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "build.log")
        for name, encode in FORMS.items():
            peaks = []
            for megabytes in (10, 100):
                write_log(log, encode, megabytes)
                wall, cpu, peak = measure(log)
                print(f"{name:<27} {megabytes:>4} {wall:>7.2f} {cpu:>6.2f} {peak:>8.0f}")
                peaks.append(peak)
            if wall > LIMIT_SECONDS or peaks[1] - peaks[0] > LIMIT_GROWTH_MB:
                missed.append(name)
    if missed:
        sys.exit(f"Over {LIMIT_SECONDS} s, or memory grew with the log: {', '.join(missed)}")


if __name__ == "__main__":
    main()
