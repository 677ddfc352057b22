"""Takes what a build left in $OUT: tries each wheel, and hands every file over."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from builds.errors import BuildFailure
from builds.plans import answers
from builds.plans.bazel_commands import COMPILE_COMMANDS
from builds.protocol import Product
from builds.recipes.recipe import Recipe
from builds.worker import conda, verify
from builds.worker.downloads import sha256_of
from builds.worker.files import Files
from builds.worker.job import Job
from builds.worker.toolchains import Tool

MACHINE_FLAG = re.compile(r"(?<![\w=-])'?(-m[a-z][\w.=+-]*|/arch:\w+)")


class Finished(NamedTuple):
    file: Path
    product: Product


def finish(
    recipe: Recipe, files: Files, tools: Sequence[Tool], *, build_tag: int, source: str
) -> list[Finished]:
    out = files.path("$OUT")
    finished = []
    for file in _regular_files(out):
        verification = None
        if file.suffix == ".whl":
            file, verification = verify.finish_wheel(
                file,
                recipe,
                build_tag=build_tag,
                source=source,
                own_compiler=not any(tool.name == "compiler" for tool in tools),
                machine_flags=_machine_flags(recipe, files),
                toolchain_roots=[files.seen["TOOLS"], *(str(tool.folder) for tool in tools)],
                cuobjdump=cuobjdump(recipe, tools, files.job),
                scratch=out.with_name("trial"),
                job=files.job,
            )
        product = Product(
            filename=file.name,
            sha256=sha256_of(file),
            size=file.stat().st_size,
            verification=verification,
        )
        finished.append(Finished(file, product))
    return finished


def require_success(finished: Sequence[Finished]) -> None:
    for _, product in finished:
        if product.verification and product.verification.status == "failed":
            raise BuildFailure(
                "verification-failed",
                f"The wheel was built, but failed its trial. {product.verification.summary}",
                "It is kept for inspection, and not published.",
            )


def cuobjdump(recipe: Recipe, tools: Sequence[Tool], job: Job) -> Path | None:
    """The toolkit's own where there is one, as a newer one cannot read the oldest GPUs' code."""
    if recipe.cuda is None or not recipe.platform.startswith("linux"):
        return None
    folders = [tool.folder for tool in tools if tool.name == "cuda"]
    folders += [Path(recipe.cuda.path)] if recipe.cuda.path else []
    folders += [Path(f"/usr/local/cuda-{recipe.cuda.version}")]
    for folder in folders:
        if (program := folder / "bin/cuobjdump").is_file():
            return program
    major = max(12, int(recipe.cuda.version.partition(".")[0]))
    try:
        return conda.program(f"cuda-cuobjdump={major}", "cuobjdump", job)
    except BuildFailure as failure:  # hours of compiling must not be lost to this
        job.say(f"WARNING: cuobjdump cannot be had. {failure.message}")
        return None


def _regular_files(out: Path) -> list[Path]:
    """A link could lead the worker, which is unconfined, to publish any of its files."""
    found = [path for path in sorted(out.iterdir()) if path.is_file() and not path.is_symlink()]
    if not found:
        raise BuildFailure(
            "no-product", "The build succeeded, but left no file.", "Read the end of its log."
        )
    return found


def _machine_flags(recipe: Recipe, files: Files) -> tuple[str, ...]:
    """The -m flags of the commonest real compile command, to which a tree's BUILD files add."""
    chosen = answers.cpu_flags(recipe)
    listing = files.path(COMPILE_COMMANDS)
    text = listing.read_text(errors="replace") if listing.is_file() else ""
    commands = Counter(
        tuple(MACHINE_FLAG.findall(each)) for each in text.split("Command Line:")[1:]
    )
    if not commands:  # Bazel before 0.24 cannot list them; the preflight has tried the recipe's
        return ()
    [(flags, count)] = commands.most_common(1)
    files.job.say(f"{count} of {commands.total()} compile commands have: {' '.join(flags)}")
    if missing := [flag for flag in chosen if flag not in flags]:
        raise BuildFailure(
            "cpu-not-applied",
            f"The compile commands lack {' '.join(missing)}, so the wheel is not for that CPU.",
            "Remove the patch or flag that resets the compiler's options.",
        )
    return flags
