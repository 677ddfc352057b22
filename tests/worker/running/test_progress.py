import os

import pytest

from builds.worker.running.progress import Monitor

pytestmark = pytest.mark.unit

OLD_BAZEL = b"""\
____Loading package: tensorflow/core
____Building...
____[0 / 1] BazelWorkspaceStatusAction stable-status.txt
____[2,615 / 3,437] Compiling a.cc
"""


def test_the_bar_moves_and_fills_with_bazel_0_5():
    monitor = Monitor(os.getpid(), lambda event: None, counted=True)
    monitor.read(OLD_BAZEL)
    assert (monitor.latest.done, monitor.latest.total) == (2615, 3437)
    monitor.read(b"____Building complete.\nTarget //a:b up-to-date:\n  bazel-bin/a/b\n")
    assert (monitor.latest.done, monitor.latest.total) == (3437, 3437)
