"""A real build that waits until a test lets it go on, and a watch on its processes."""

import re
import secrets
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from tests.fixtures.service import PROGRAMS, eventually

SCRIPT = (PROGRAMS / "hold_build.sh").read_text()


def processes_with(marker):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError, psutil.Error):
            if marker.encode() in file.read_bytes():
                found.append(psutil.Process(int(file.parent.name)))
    return found


class Held:
    def __init__(self, service, tree, stage="configure", **options):
        self.service, self.marker = service, f"held-{secrets.token_hex(8)}"
        self.most_at_once = 0
        tree.hook(stage, SCRIPT.replace("@MARKER@", self.marker))
        self.pk = service.submit(tree.data(), **{"until": stage, **options})
        self._over = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        while not self._over.wait(0.1):
            self.most_at_once = max(self.most_at_once, len(self.running()))

    def running(self):
        awake = []
        for process in processes_with(self.marker):
            with suppress(psutil.Error):
                if process.cmdline()[:1] == [self.marker] and process.status() != "stopped":
                    awake.append(process)
        return awake

    def lines(self, attempt=1):
        """How many have arrived. They must be in order, each once."""
        numbers = re.findall(r"(?m)^line (\d+)\n", self.service.log(self.pk, attempt))
        assert numbers == [str(count + 1) for count in range(len(numbers))]
        return len(numbers)

    def until(self, condition):
        return eventually(condition, explain=lambda: self.service.explain(self.pk))

    def prints(self, attempt=1):
        seen = self.lines(attempt)
        self.until(lambda: self.lines(attempt) > seen + 2 and self.most_at_once)

    def release(self, daemon=None):
        (daemon,) = [daemon] if daemon else self.until(self.running)
        Path(f"/proc/{daemon.pid}/root/tfwizard/src/go").touch()

    def ends(self, *states, at_once=1):
        """Each attempt ended in its state, and nothing is left."""
        self.service.wait(self.pk, states[-1])
        self._over.set()
        assert [each["state"] for each in self.service.attempts(self.pk)] == list(states)
        assert self.most_at_once == at_once
        assert not processes_with(self.marker)
        counts = [self.lines(number + 1) for number in range(len(states))]
        if states[-1] == "succeeded":
            assert f"that was {counts[-1]} lines" in self.service.log(self.pk, len(states))
