"""Builds the tiny tree on this machine, with all that a bare worker lacks out of sight."""

import os
import re
import sys
from pathlib import Path

from builds import catalog
from builds.products.verification import CHECK_TITLES
from builds.worker.run_context import RunContext
from builds.worker.running import sandbox
from tests.fixtures.offline import run_tfwizard
from tests.recipes.judging import worker

BARE = worker(system_compiler=None, compilers={}, programs=())
DEVELOPMENT_TOOLS = re.compile(
    r"(.*-linux-gnu-)?"
    r"(gcc|g\+\+|cc|c\+\+|c89|c99|cpp|gcov|clang|clang\+\+|llvm|lld|ld|gold|as|ar|nm|ranlib|strip"
    r"|objcopy|objdump|readelf|dwp|make|cmake|java|javac|bazel|bazelisk|nvcc|ptxas)([-.].*)?"
)
EMPTIED = ("/usr/include", "/usr/lib/gcc", "/usr/lib/jvm", "/usr/local/include")
# The machine's programs stay reachable here, as the sandbox sees only /usr.
SHELF = Path("/usr/include/.programs")


def build(tree, out, *options, tool_folders=(), programs=(), **keys):
    """`keys` are the recipe's, beside its release and source. Returns the finished process.

    `programs` are those of the machine that stay in sight.
    """
    file = tree.write_recipe({"tensorflow": tree.version, "source": tree.source, **keys})
    built = run_tfwizard(
        *("build", file, "--out", out, "--jobs=2", *options),
        through=_hiding(out.with_name("programs"), programs),
        ACCEPT_NVIDIA_LICENCE=1,
        TOOL_FOLDERS=os.pathsep.join(map(str, tool_folders)),
    )
    out.with_name("log").write_text(built.said)
    built.wheel = next(out.glob("*.whl"), None)
    return built


def require_verified(built):
    """Returns each check's outcome, by its name, as `tfwizard build` printed them."""
    assert built.returncode == 0, built.said[-6000:]
    said = built.said.partition("==> verify")[2]
    printed = dict(re.findall(r"(?m)^([\w ]+): (passed|failed|skipped|noted)\.", said))
    outcomes = {name: printed.get(title) for name, title in CHECK_TITLES.items()}
    for name in ("floors", "library-paths", "needed-libraries", "trial"):
        assert outcomes[name] == "passed", said
    return outcomes


def _hiding(scratch, kept):
    argv = [sandbox.installed_bubblewrap(RunContext()), "--dev-bind", "/", "/"]
    for folder in (*map(Path, EMPTIED), *Path("/usr/local").glob("cuda*")):
        if folder.is_dir() and not folder.is_symlink():
            argv += ["--tmpfs", folder]
    for number, folder in enumerate(map(Path, ("/usr/bin", "/usr/local/bin"))):
        shelf, links = SHELF / str(number), scratch / str(number)
        links.mkdir(parents=True)
        for program in folder.iterdir():
            if program.name.rpartition("-linux-gnu-")[2] in kept or not _is_hidden(program):
                target = program.readlink() if program.is_symlink() else shelf / program.name
                (links / program.name).symlink_to(target)
        argv += ["--ro-bind", folder, shelf, "--ro-bind", links, folder]
    return argv


def _is_hidden(program):
    if program.name.startswith("python"):
        return program.parent != Path(sys.base_prefix, "bin")  # that one runs tfwizard
    installed = {each.name for each in catalog.all_programs() if each.conda}
    return program.name in installed or bool(DEVELOPMENT_TOOLS.fullmatch(program.name))
