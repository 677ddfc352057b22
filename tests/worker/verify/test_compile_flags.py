"""The plan's query for compile commands, put to real Bazels, and the verdict on its answer."""

import random
import re
import shutil

import pytest

from builds.plans.bazel_commands import COMPILE_COMMANDS
from builds.plans.planner import plan
from builds.plans.steps import expand
from builds.recipes.resolve import resolve
from builds.worker import machine
from builds.worker.run_context import RunContext
from builds.worker.running.sandbox import Mount, Sandbox, host_path
from builds.worker.tools import toolchains
from builds.worker.verify import compile_flags
from tests.fixtures.trees import TinyTree

pytestmark = pytest.mark.unit

WANTED = ["-march=sandybridge"]
# As upstream's op generators do, the tool links the framework, and it has a source of its own.
CORE = """
package(default_visibility = ["//visibility:public"])
cc_library(name = "framework", srcs = ["{folder}op.cc", "{folder}tensor.cc"])
cc_binary(name = "generator", srcs = ["{folder}generator.cc"], deps = [":framework"])
genrule(name = "ops", outs = ["ops.py"], tools = [":generator"], cmd = "touch $@")
"""
WHEEL = """
cc_library(name = "dispatched", srcs = ["avx512.cc"], copts = ["-mavx512f"])
filegroup(name = "{name}", srcs = ["{core}:framework", "{core}:ops", ":dispatched"])
"""


@pytest.fixture
def list_commands(tmp_path):
    """Runs that step of the release's plan, in a tree with the layout of the release."""

    def run(release, bazel):
        answers = {"tensorflow": release, "bazel": bazel, "cpu": "sandybridge"}
        steps = plan(resolve({**answers, "compiler": "system"}), machine.describe()).steps
        install = next(step for step in steps if step.type == "install" and step.name == "bazel")
        query = next(step for step in steps if getattr(step, "stdout", "") == COMPILE_COMMANDS)
        target = next(step for step in steps if step.title == "Compile").argv[-1]
        write_tree(tmp_path / "src", release, target)
        log = bytearray()
        context = RunContext(log.extend)
        mounts = {"src": Mount(tmp_path / "src", writable=True)}
        mounts["bazel"] = Mount(toolchains.install(install, context).folder)
        with Sandbox(mounts, tmp_path / "tmp", context) as box:
            asked = [word for word in query.argv[1:-1] if word.startswith(("aquery", "--noinc"))]
            argv = [f"{box.path('bazel')}/launcher/bazel", "--batch", "--output_user_root=/tmp/b"]
            argv += [*asked, "-c", "opt", f"--copt={WANTED[0]}"]
            argv += ["--noenable_bzlmod"] if int(bazel[0]) >= 7 else []
            env = {"PATH": host_path(), "HOME": "/tmp", "USER": "builder"}
            argv.append(expand(query.argv[-1], {}))
            listing = f"{box.path('src')}/listing"
            assert box.run(argv, env=env, cwd=box.path("src"), stdout=listing) == 0, log.decode()
        return compile_flags.read(tmp_path / "src/listing")

    return run


def write_tree(root, release, target):
    """The tiny tree lends its WORKSPACE, which stands in for what Bazel would download."""
    TinyTree(root, f"{release}.0")
    shutil.rmtree(root / "tensorflow/core")
    is_package = release not in ("1.14", "1.15", "2.0", "2.1")
    core, folder = (
        ("tensorflow/core/framework", "") if is_package else ("tensorflow/core", "framework/")
    )
    package, name = target.removeprefix("//").split(":")
    files = {
        f"{core}/BUILD": CORE.format(folder=folder),
        f"{package}/BUILD": WHEEL.format(name=name, core=f"//{core}"),
        f"{package}/avx512.cc": "",
        **{f"tensorflow/core/framework/{each}.cc": "" for each in ("op", "tensor", "generator")},
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def era(release, bazel, mark=pytest.mark.toolchains):
    return pytest.param(release, bazel, marks=mark)


@pytest.mark.parametrize(
    ("release", "bazel"),
    [
        era("1.14", "0.24.1", pytest.mark.full),
        era("1.15", "0.26.1"),
        era("2.1", "0.28.1"),
        era("2.1", "1.2.0"),
        era("2.2", "2.0.0"),
        era("2.8", "4.2.2"),
        era("2.12", "5.4.1"),
        era("2.14", "6.5.0"),
        era("2.20", "7.4.1"),
    ],
)
def test_build_tools_do_not_outvote_the_target(list_commands, release, bazel):
    check, flags = compile_flags.check_cpu(list_commands(release, bazel), WANTED)
    assert re.fullmatch(r"(\d+) of \1 compile commands have: -march=sandybridge", check.detail)
    assert (check.outcome, list(flags)) == ("passed", WANTED)


def action(*flags, configuration="k8-opt"):
    output = f"bazel-out/{configuration}/bin/tensorflow/core/_objs/framework/a-mb.o"
    words = " \\\n    ".join(
        ["gcc", *(f"'{flag}'" for flag in flags), "-c", "a-mb.cc", "-o", output]
    )
    return f"action 'Compiling a-mb.cc'\n  Mnemonic: CppCompile\n  Command Line: (exec {words})\n\n"


def verdict(*actions):
    seen = compile_flags.count("".join(actions).splitlines(keepends=True))
    check, flags = compile_flags.check_cpu(seen, WANTED)
    return check.outcome, list(flags)


def test_the_verdict_follows_most_of_the_targets_commands():
    right, wrong = action(*WANTED), action("-msse2")
    assert verdict(right, right, wrong) == ("passed", WANTED)
    assert verdict(right, wrong) == ("failed", ["-msse2"])
    assert verdict(action(*WANTED, "-march=haswell")) == ("noted", [*WANTED, "-march=haswell"])
    assert verdict() == verdict(action(configuration="host")) == ("skipped", [])


def test_options_in_a_file_are_not_taken_for_missing_ones():
    """Upstream's .bazelrc turns on compiler_param_file for Windows."""
    command = "  Command Line: cl.exe @bazel-out/x64_windows-opt/bin/a/_objs/a/a.obj.params\n"
    assert verdict(command) == ("skipped", [])


def test_any_listing_gives_a_record():
    chance = random.Random(1)
    pieces = [*action(*WANTED).splitlines(keepends=True), "-m" + "x" * 200, " -mavx" * 150, "\0é\n"]
    for _ in range(300):
        lines = chance.choices(pieces, k=chance.randrange(40))
        seen = compile_flags.count(lines)
        assert sum(each.commands for each in seen.sets) <= "".join(lines).count("Command Line")
        assert bool(seen.sets) != bool(seen.unknown_because)
