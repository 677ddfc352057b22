"""Ways to look at a plan, and to try its edits on small files."""

import subprocess

from builds.plans.planner import plan
from builds.plans.steps import ROOTS, Edit, Install, Run, expand
from builds.recipes import presets
from builds.recipes.resolve import resolve
from builds.worker.source.edits import apply_edit


def plan_of(**data):
    return plan(resolve(data))


def preset_plan(name, **changes):
    preset = presets.find(name)
    return plan(resolve(preset.data | changes), jobs=preset.jobs)


def all_steps(planned):
    """With those that set a tool up."""
    for step in planned.steps:
        yield step
        yield from step.setup if isinstance(step, Install) else ()


def titled(planned, start):
    return next(step for step in all_steps(planned) if step.title.startswith(start))


def compile_step(planned):
    [step] = (each for each in planned.steps if isinstance(each, Run) and each.title == "Compile")
    return step


def tool(planned, name):
    [step] = (each for each in planned.steps if isinstance(each, Install) and each.name == name)
    return step


def write_tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    return folder


def edited(planned, folder, files):
    """The files after all of the plan's edits to the source."""
    write_tree(folder, files)
    for step in planned.steps:
        if isinstance(step, Edit):
            apply_edit(step, folder)
    return {name: (folder / name).read_text() for name in files}


def run_here(step, folder):
    """Every root is `folder`, and the programs in its bin stand in for another system's."""
    roots = dict.fromkeys(ROOTS, str(folder)) | {"HOST_PATH": f"{folder}/bin:/usr/bin:/bin"}
    argv = [expand(word, roots) for word in step.argv]
    env = {name: expand(value, roots) for name, value in step.env.items()}
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
