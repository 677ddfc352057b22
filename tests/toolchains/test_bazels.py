"""conda-forge's Bazel packages differ from one version to the next, so each is started."""

import pytest

from builds import catalog
from builds.plans.planner import plan
from builds.plans.steps import Install
from builds.worker.run_context import RunContext
from builds.worker.running.sandbox import Mount, Sandbox, host_path
from builds.worker.tools import toolchains
from tests.recipes.judging import recipe

PLATFORM = "linux-x86_64"
FROM_CONDA = [
    version
    for version in catalog.bazels_in_registries(PLATFORM)
    if "conda" in catalog.bazel_origins(version, PLATFORM)
]


@pytest.mark.toolchains
@pytest.mark.parametrize("version", FROM_CONDA)
def test_a_bazel_from_conda_starts_while_its_folder_is_read_only(version, tmp_path):
    steps = plan(recipe("2.15", bazel=version)).steps
    [step] = [step for step in steps if isinstance(step, Install) and step.name == "bazel"]
    tool = toolchains.install(step, RunContext())
    with Sandbox({"bazel": Mount(tool.folder)}, tmp_path, RunContext()) as box:
        argv = [f"{box.path('bazel')}/launcher/bazel", "--batch", "version"]
        env = {"PATH": host_path(), "HOME": "/tmp", "USER": "builder"}
        status, output = box.capture(argv, env=env)
    assert (status, f"Build label: {version}" in output) == (0, True), output
