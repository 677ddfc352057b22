import pytest

from builds.products.verification import BuildRecord, CompileFlags
from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.verify import gpu, wheels


@pytest.fixture
def log():
    return bytearray()


@pytest.fixture
def finish(tmp_path, log, monkeypatch):
    """Verifies as a worker does. This release and CPU need nothing installed beside the wheel."""

    monkeypatch.setattr(gpu, "cuobjdump", lambda *_: None)  # nor is it downloaded

    def run(wheel, *, flags=(), own_compiler=True, source_version="", **answers):
        answers = {"tensorflow": "2.21", "python": "3.11", "cpu": "x86-64-v2", **answers}
        record = BuildRecord(
            source="git:1",
            source_version=source_version,
            own_compiler=own_compiler,
            toolchain_roots=["/opt/toolchain"],
            compile_flags=CompileFlags(assumed=flags),
        )
        context = RunContext(log.extend)
        return wheels.finish(wheel, resolve(answers), record, 7, tmp_path / "scratch", context)

    return run
