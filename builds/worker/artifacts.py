"""Takes what a build left in $OUT, and verifies each wheel. No failure here costs the file."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from builds.core.errors import BuildFailure, Cancelled, UserFacingError
from builds.core.hashing import sha256_of_file
from builds.plans import configuration
from builds.plans.bazel_commands import COMPILE_COMMANDS
from builds.products.verification import BuildRecord, Check, Verification, fitted
from builds.protocol.events import ArtifactInfo
from builds.recipes.recipe import Recipe
from builds.worker import cache, compile_flags, conda, rescue, verify
from builds.worker.files import Files
from builds.worker.run_context import RunContext
from builds.worker.toolchains import Tool

REMEDY = "If the fault is the wheel's, correct it and build again. If not, verify it again."


class BuiltArtifact(NamedTuple):
    file: Path
    product: ArtifactInfo


class Verifier(NamedTuple):
    """All that verifying needs, which is the same after the compile and at any later time."""

    recipe: Recipe
    build_tag: int
    scratch: Path
    context: RunContext

    def finish(self, file: Path, describe: Callable[[], BuildRecord]) -> BuiltArtifact:
        """Raises only for a cancel. A fault of the checks themselves gives a failed record."""
        verification = record = None
        if file.suffix == ".whl":
            try:
                record = describe()
                file, verification = self._verify(file, record)
            except Cancelled:
                raise
            except Exception as error:
                verification = self._unfinished(error, file)
        product = ArtifactInfo(
            filename=file.name,
            sha256=sha256_of_file(file),
            size=file.stat().st_size,
            verification=verification,
            build_record=record,
        )
        return BuiltArtifact(file, product)

    def _verify(self, wheel: Path, record: BuildRecord) -> tuple[Path, Verification]:
        check, flags = compile_flags.judge(
            record.compile_flags, configuration.cpu_flags(self.recipe)
        )
        folders = [cache.location("tools", name) for name in record.cuda_tools]
        return verify.finish_wheel(
            wheel,
            self.recipe,
            build_tag=self.build_tag,
            source=record.source,
            own_compiler=record.own_compiler,
            machine_flags=flags,
            build_checks=(check,),
            source_version=record.source_version,
            toolchain_roots=record.toolchain_roots,
            cuobjdump=_cuobjdump(self.recipe, folders, self.context),
            scratch=self._scratch_for(wheel),
            context=self.context,
        )

    def _scratch_for(self, wheel: Path) -> Path:
        return self.scratch / cache.key(wheel.name)[:6]  # short, for the sake of Windows

    def _unfinished(self, error: Exception, wheel: Path) -> Verification:
        cache.remove_tree(self._scratch_for(wheel))  # the disk may be full
        if isinstance(error, UserFacingError):
            cause = str(error)
        elif isinstance(error, OSError):
            cause = f"The worker could not use a file: {error}."
        else:
            self.context.print(traceback.format_exc())
            cause = f"tfwizard itself failed: {error!r}. Please report it, with the end of the log."
        summary = fitted(f"The checks did not finish. {cause}")
        self.context.print(summary)
        check = Check.of("unfinished", "skipped", cause)
        return Verification(status="failed", summary=summary, checks=(check,))


def finish(
    recipe: Recipe,
    files: Files,
    tools: Sequence[Tool],
    *,
    build_tag: int,
    source: str,
    source_version: str,
) -> list[BuiltArtifact]:
    def describe() -> BuildRecord:
        return BuildRecord(
            source=source,
            source_version=source_version[:100],
            own_compiler=has_own_compiler(tools),
            toolchain_roots=toolchain_roots(files, tools),
            cuda_tools=tuple(tool.folder.name for tool in tools if tool.name == "cuda"),
            compile_flags=compile_flags.read(files.path(COMPILE_COMMANDS)),
        )

    out = files.path("$OUT")
    verifier = Verifier(recipe, build_tag, out.with_name("trial"), files.context)
    return [verifier.finish(file, describe) for file in regular_files(out)]


def has_own_compiler(tools: Sequence[Tool]) -> bool:
    return not any(tool.name == "compiler" for tool in tools)


def toolchain_roots(files: Files, tools: Sequence[Tool]) -> tuple[str, ...]:
    return (files.seen["TOOLS"], *(str(tool.folder) for tool in tools))


def hand_over(
    finished: Sequence[BuiltArtifact],
    deliver: Callable[[Path, ArtifactInfo], None],
    start_publishing: Callable[[], bool],
    build: int,
    context: RunContext,
) -> None:
    """Files that failed are delivered too, but within the verify stage, which then fails.

    `start_publishing` says whether files that passed are wanted.
    """
    failure = _failure(finished)
    if failure is None and not start_publishing():
        return
    try:
        for file, product in finished:
            context.print(f"{product.filename}: {product.size:,} bytes, SHA-256 {product.sha256}")
            deliver(file, product)
    except OSError as error:
        where = rescue.keep({product.filename: file for file, product in finished}, build)
        message = f"The build's files could not be saved: {error}."
        raise BuildFailure(
            "not-saved", message, where or "Retry. Compiled work is kept."
        ) from error
    if failure:
        raise failure


def _failure(finished: Sequence[BuiltArtifact]) -> BuildFailure | None:
    for _, product in finished:
        if (verification := product.verification) and verification.status == "failed":
            reason = verification.summary.removesuffix(".")
            message = f"The wheel was built, but failed verification. {reason}."
            if any(check.name == "cpu-flags" for check in verification.failed_checks):
                remedy = "Remove the patch or flag that resets the compiler's options."
                return BuildFailure("cpu-not-applied", message, remedy)
            return BuildFailure("verification-failed", message, REMEDY)
    return None


def cuobjdump(recipe: Recipe, tools: Sequence[Tool], context: RunContext) -> Path | None:
    return _cuobjdump(recipe, [tool.folder for tool in tools if tool.name == "cuda"], context)


def _cuobjdump(recipe: Recipe, toolkits: Sequence[Path], context: RunContext) -> Path | None:
    """The toolkit's own where there is one, as a newer one cannot read the oldest GPUs' code."""
    if recipe.cuda is None or recipe.target.system != "linux":
        return None
    folders = [*toolkits, *([Path(recipe.cuda.path)] if recipe.cuda.path else [])]
    folders += [Path(f"/usr/local/cuda-{recipe.cuda.version}")]
    for folder in folders:
        if (program := folder / "bin/cuobjdump").is_file():
            return program
    major = max(12, int(recipe.cuda.version.partition(".")[0]))
    try:
        return conda.program(f"cuda-cuobjdump={major}", "cuobjdump", context)
    except BuildFailure as failure:  # the check that needs it is then skipped
        context.print(f"WARNING: cuobjdump is not available. {failure.message}")
        return None


def regular_files(out: Path) -> list[Path]:
    """A link could lead the worker, which is unconfined, to publish any of its files."""
    found = [path for path in sorted(out.iterdir()) if path.is_file() and not path.is_symlink()]
    if not found:
        raise BuildFailure(
            "no-product", "The build succeeded, but left no file.", "Read the end of its log."
        )
    return found
