"""Every tested configuration has a plan, and each route takes upstream's commands."""

import pytest

from builds import catalog
from builds.plans import export
from builds.plans.planner import plan
from builds.plans.steps import ROOTS, STAGES, Edit, Fetch, Run, Write, expand
from builds.recipes.facts import WorkerFacts
from builds.recipes.resolve import resolve
from tests.plans.routes.plans import all_steps, compile_step, plan_of, titled, tool

MAC = "macos-arm64"


def templates(step):
    match step:
        case Run():
            return [*step.argv, *step.env.values(), step.cwd, *step.creates, step.stdout or ""]
        case Write():
            return [step.path, step.content]
        case Fetch():
            return [step.url, step.into]
        case Edit():
            return [step.root]
    return []


@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_every_row_of_the_tested_table_has_a_plan(system):
    rows = [row for row in catalog.tested_configurations() if row.system == system]
    assert len(rows) >= 40
    for row in rows:
        planned = plan(resolve(row.as_recipe_data()))
        stages = list(dict.fromkeys(step.stage for step in planned.steps))
        assert stages == list(STAGES[:6]), row
        assert f"v{row.tensorflow}.tar.gz" in planned.steps[0].url
        assert f"python={row.python_versions[-1]}" in tool(planned, "python").conda
        assert planned.steps[-1].creates == ("$OUT/*.whl",)
        if row.bazel:
            assert row.bazel in tool(planned, "bazel").title
            assert compile_step(planned).argv[-1] == catalog.release(row.tensorflow).wheel_target
            assert ("--config=cuda" in compile_step(planned).argv) == bool(row.cuda)
        else:
            gpu = f"-Dtensorflow_ENABLE_GPU={'ON' if row.cuda else 'OFF'}"
            assert gpu in titled(planned, "Generate").argv
        for step in all_steps(planned):
            for text in templates(step):
                expand(text, dict.fromkeys(ROOTS, ""))  # raises for a root that nobody sets
        assert export.render(planned, export.formats_for(row.platform)[0])


@pytest.mark.parametrize(
    ("tensorflow", "platform", "from_source"),
    [
        ("2.3", "linux-aarch64", True),
        ("2.5", "linux-aarch64", False),
        ("2.5", MAC, True),
        ("1.3", "linux-x86_64", False),
    ],
)
def test_bazel_is_built_only_where_it_has_no_binary(tensorflow, platform, from_source):
    planned = plan_of(tensorflow=tensorflow, platform=platform)
    assert tool(planned, "bazel").title.endswith("from source") == from_source
    assert not any("CPU.java" in step.title for step in all_steps(planned))


def test_a_worker_gets_java_for_that_unless_it_has_the_bazel():
    recipe = resolve({"tensorflow": "2.3", "platform": "linux-aarch64"})
    sizes = {"cores": 4, "memory_bytes": 8 << 30, "free_disk_bytes": 99 << 30}
    worker = WorkerFacts(platform="linux-aarch64", cpu="armv8-a", **sizes)
    equipped = worker.model_copy(update={"bazels": {"3.1.0": "/usr/bin/bazel-3.1.0"}})

    assert "openjdk=8" in tool(plan(recipe, worker), "bazel").conda
    assert tool(plan(recipe, equipped), "bazel").title == "Use the worker's Bazel 3.1.0"
