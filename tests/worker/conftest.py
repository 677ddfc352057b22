import threading

import pytest

from builds.protocol.events import Assignment
from builds.worker.pipeline import run_build


class Recorder:
    """A Reporter that keeps all it is told. `on_log` sees the log so far."""

    def __init__(self, out, on_log=None):
        self.out = out
        self.on_log = on_log
        self.cancelled = threading.Event()
        self.output = bytearray()
        self.events = []
        self.products = []
        self.uploads = {}

    @property
    def text(self):
        return self.output.decode(errors="replace")

    @property
    def stages(self):
        return [event.stage for event in self.of_type("stage")]

    def of_type(self, name):
        return [event for event in self.events if event.type == name]

    def log(self, data):
        self.output += data
        if self.on_log:
            self.on_log(self)

    def report(self, event):
        self.events.append(event)

    def deliver(self, file, product):
        self.wheel = self.out / product.filename
        self.wheel.write_bytes(file.read_bytes())
        self.products.append(product)

    def fetch_upload(self, sha256, destination):
        destination.write_bytes(self.uploads[sha256].read_bytes())


@pytest.fixture
def build(tmp_path):
    """Runs the worker's pipeline in this process, and returns its Recorder, with `outcome`.

    With `kept`, a file and its Product, it only verifies that again.
    """

    def run(recipe, on_log=None, kept=None, **details):
        recorder = Recorder(tmp_path, on_log)
        if kept:
            file, product = kept
            details["kept"], recorder.uploads = [product], {product.sha256: file}
        recorder.outcome = run_build(Assignment(build=1, recipe=recipe, **details), recorder)
        return recorder

    return run


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TFWIZARD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
