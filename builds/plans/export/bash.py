"""A plan as a bash script: its steps first, and then the functions that carry them out."""

from builds.plans.export import outline
from builds.plans.export.bash_words import command, fed, glob, text, word
from builds.plans.steps import Edit, Fetch, Install, Plan, Run, Step, Write, literal
from builds.recipes.diffs import split_series

USAGE = "Usage: bash build.sh [--from STAGE] [--until STAGE]"
INDENT = "  "


def render(plan: Plan) -> str:
    shared = outline.shared_environment(plan)
    stages = outline.stages(plan)
    sections = [
        f"#!/usr/bin/env bash\n{outline.heading(plan, USAGE)}",
        "# Text is quoted to stay as it was typed, a leading ~ included.\n"
        "# shellcheck disable=SC2088\nset -euo pipefail",
        f"STAGES=({' '.join(stages)})\n"
        f"BUILD_NAME={outline.build_folder(plan)}\n"
        f"TOOLSET={outline.fingerprint(outline.installs(plan))}",
        "# Each command gets its own variables, and these from the caller.\n"
        + command(["PASSED_ON=(", *map(text, outline.passed_on(plan.recipe)), ")"]),
        function("shared_environment", [environment_array(shared)]),
    ]
    for stage, steps in stages.items():
        blocks = [titled(step, shared, INDENT) for step in steps]
        if outline.has_patches(steps):
            blocks.insert(0, f'{INDENT}step "Look for git, to apply patches"\n{INDENT}need git git')
        if stage == "verify":
            blocks.append(trial(plan))
        sections.append(function(f"stage_{stage}", blocks))
    stops = [f"{run(step, shared, INDENT)} || true" for step in outline.shutdowns(plan)]
    sections.append(function("stop_bazel", stops or [f"{INDENT}true"]))
    return "\n\n".join([*sections, outline.runtime(".sh")])


def function(name: str, blocks: list[str]) -> str:
    return f"{name}() {{\n" + "\n\n".join(blocks) + "\n}"


def environment_array(shared: dict[str, str]) -> str:
    lines = [f"{INDENT * 2}{assignment}" for assignment in assignments(shared)]
    return "\n".join([f"{INDENT}SHARED=(", *lines, f"{INDENT})"]) if shared else f"{INDENT}true"


def assignments(env: dict[str, str]) -> list[str]:
    return [word(f"{literal(name)}={value}") for name, value in env.items()]


def titled(step: Step, shared: dict[str, str], indent: str) -> str:
    remedy = [text(step.remedy)] if isinstance(step, Fetch | Run) and step.remedy else []
    return f"{command(['step', text(step.title), *remedy], indent)}\n{action(step, shared, indent)}"


def action(step: Step, shared: dict[str, str], indent: str = "") -> str:
    match step:
        case Fetch():
            return fetch(step, indent)
        case Install():
            return install(step, indent)
        case Write():
            return write(step, indent)
        case Edit():
            return edit(step, indent)
        case Run():
            return run(step, shared, indent)


def options(given: dict[str, str | None]) -> list[str]:
    return [f"--{name} {word(value)}" for name, value in given.items() if value is not None]


def fetch(step: Fetch, indent: str) -> str:
    given = {
        "fallback-url": step.fallback_url,
        "sha256": step.sha256 and literal(step.sha256),
        "sha256-url": step.sha256_url,
        "ref": step.ref and literal(step.ref),
        "strip-prefix": step.strip_prefix,
    }
    words = ["fetch", step.kind, word(step.url), word(step.into), *options(given)]
    return command(words + ["--executable"] * step.executable, indent)


def install(step: Install, indent: str) -> str:
    inner = indent + INDENT
    sources = {
        "accept_licence": [step.licence] if step.licence else [],
        "conda_install": step.conda,
        "conda_add_alone": step.conda_alone,
        "npm_unpack": [step.npm] if step.npm else [],
        "pip_install": step.pip,
    }
    lines = [f"{indent}if begin_tool {' '.join(map(text, outline.tool_words(step)))}; then"]
    lines += [command([name, *map(text, specs)], inner) for name, specs in sources.items() if specs]
    lines += [titled(each, {}, inner) for each in step.setup]
    return "\n".join([*lines, f"{inner}finish_tool", f"{indent}fi"])


def write(step: Write, indent: str) -> str:
    flags = ["--append"] * step.append + ["--executable"] * step.executable
    return fed(["write_file", word(step.path), *flags], step.content, indent)


def edit(step: Edit, indent: str) -> str:
    if step.diff is not None:
        encoding = [] if step.encoding == "utf-8" else [step.encoding]
        words = ["apply_diff", word(step.root), *encoding]
        return "\n".join(fed(words, literal(diff), indent) for diff in split_series(step.diff))
    texts = (
        step.file,
        step.anchor,
        outline.portable_pattern(step.pattern),
        outline.portable_replacement(step.replacement),
    )
    name = "replace_all" if step.everywhere else "replace_first"
    return command(
        [name, word(step.root), *map(text, texts), *["optional"] * step.optional], indent
    )


def run(step: Run, shared: dict[str, str], indent: str) -> str:
    uses_shared, env = outline.own_environment(step, shared)
    timeout = str(step.timeout_seconds) if step.timeout_seconds else None
    words = ["run", word(step.cwd), *options({"stdout": step.stdout, "timeout": timeout})]
    words += ['"${SHARED[@]}"'] * uses_shared + assignments(env)
    words += ["--", *map(word, step.argv)]
    lines = [command(words, indent) + (" || true" if step.optional else "")]
    lines += [command(["expect_file", glob(pattern)], indent) for pattern in step.creates]
    return "\n".join(lines)


def trial(plan: Plan) -> str:
    names = {"install": "install_wheel --", "trial": "run_trial"}
    lines = [command(["step", text("Try the wheel"), text(outline.TRIAL_REMEDY)], INDENT)]
    for name, *arguments in outline.trial_commands(plan.recipe):
        lines.append(command([names[name], *map(text, arguments)], INDENT))
    return "\n".join(lines)
