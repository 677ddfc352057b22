import pytest

from builds.recipes.resolve import resolve
from builds.worker.run_context import RunContext
from builds.worker.verify import finish_wheel


@pytest.fixture
def log():
    return bytearray()


@pytest.fixture
def finish(tmp_path, log):
    """Verifies as a worker does. This release and CPU need nothing installed beside the wheel."""

    def run(wheel, *, flags=(), own_compiler=True, cuobjdump=None, source_version="", **answers):
        answers = {"tensorflow": "2.21", "python": "3.11", "cpu": "x86-64-v2", **answers}
        return finish_wheel(
            wheel,
            resolve(answers),
            build_tag=7,
            source="git:1",
            source_version=source_version,
            own_compiler=own_compiler,
            machine_flags=flags,
            toolchain_roots=["/opt/toolchain"],
            cuobjdump=cuobjdump,
            scratch=tmp_path / "scratch",
            context=RunContext(log.extend),
        )

    return run
