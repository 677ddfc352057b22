"""Judges preflight's canary as the wheel will be judged, hours before there is a wheel."""

from collections.abc import Sequence

from builds.core.errors import BuildFailure
from builds.plans import configuration, preflight
from builds.products.wheels.labelling import Stamp
from builds.recipes.recipe import Recipe
from builds.worker import artifacts, verify
from builds.worker.files import Files
from builds.worker.toolchains import Tool


def require_sound(recipe: Recipe, files: Files, tools: Sequence[Tool]) -> None:
    context = files.context
    if not preflight.sources.has_module(recipe):
        context.print("Canary: skipped. Only on Linux is it audited, installed and imported.")
        return
    wheel = artifacts.regular_files(files.path(preflight.CANARY_WHEELS))[0]
    own_compiler = artifacts.has_own_compiler(tools)
    checks = verify.verify_canary(
        wheel,
        Stamp.of(recipe, "", configuration.cpu_flags(recipe), own_compiler=own_compiler),
        artifacts.toolchain_roots(files, tools),
        artifacts.cuobjdump(recipe, tools, context),
        files.path("$OUT").with_name("trial"),
        context,
    )
    for check in checks:
        context.print(f"Canary, {check.title}: {check.outcome}. {check.detail}")
    if failed := next((check for check in checks if check.outcome == "failed"), None):
        raise BuildFailure(
            "preflight-failed",
            f"A small module that was built like the wheel failed the check “{failed.title}”. "
            f"{failed.detail}",
            "The wheel would fail in the same way, so nothing else was compiled.",
        )
