"""Proves a wheel's CPU level by running its smoke test under QEMU's user mode."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from builds import catalog
from builds.core.errors import BadInput
from builds.products.verification import Check
from builds.products.wheels.fit import Demands
from builds.products.wheels.instructions import required_flags
from builds.recipes.recipe import Recipe
from builds.worker.verify import gpu
from builds.worker.verify.venv import Result, Venv

UNSUPPORTED = re.compile(r"TCG doesn't support requested feature: \S*?\.([a-z][\w.-]*) \[bit")
# TensorFlow checks the CPU itself, if it gets that far.
OWN_REFUSAL = "but these aren't available on your machine"
QUIET = "check=off"


def program(recipe: Recipe) -> str | None:
    name = f"qemu-{recipe.target.arch}"
    found = shutil.which(name) or shutil.which(f"{name}-static")
    return str(Path(found).resolve()) if found and sys.platform == "linux" else None


def chosen_model(name: str, recipe: Recipe) -> str:
    """QEMU's spelling of what a user typed: one of its models, or a -march name."""
    if (qemu := program(recipe)) is None:
        raise BadInput(
            "no-qemu", "--cpu needs QEMU's user mode, on Linux.", "Install the package qemu-user."
        )
    listing = subprocess.run([qemu, "-cpu", "help"], capture_output=True, text=True, check=False)
    listed = re.findall(r"(?m)^(?:x86 | {2})([\w.-]+)(?: {2}.*| \(.*)?$", listing.stdout)
    typed = name.strip().lower()
    known = catalog.cpu(typed)
    model = {model.lower(): model for model in listed}.get(typed) or (known and known.qemu)
    if not model:
        raise BadInput(
            "unknown-cpu",
            f"QEMU cannot emulate the CPU {name[:60]!r}.",
            f"Use a name such as Nehalem or x86-64-v3; `{Path(qemu).name} -cpu help` lists more.",
        )
    return str(model)


def check_on(model: str, venv: Venv, smoke_test: str, recipe: Recipe) -> Check:
    """The smoke test, on a CPU that the user chose."""
    # Only to leave bytecode behind, as compiling it under emulation takes minutes.
    venv.run([venv.interpreter, venv.script(smoke_test)], env=gpu.HIDDEN, logged=False)
    result = _run(model, venv, smoke_test, recipe)
    if result.passed:
        return Check.of("trial", "passed", f"On an emulated {model}: {result.passed}")
    return Check.of("trial", "failed", f"On an emulated {model}: {result.why}")


def prove_level(demands: Demands, venv: Venv, smoke_test: str, recipe: Recipe) -> Check:
    """For a wheel that has passed on the real CPU, so that only the CPU can make a difference."""
    level = " with ".join(filter(None, (demands.cpu, ", ".join(demands.cpu_extensions))))
    if not level:
        return Check.of("emulation", "skipped", "The wheel does not say. Try one with --cpu.")

    def unproved(reason: str) -> Check:
        return Check.of("emulation", "skipped", f"Its flags say {level}. {reason}")

    if (qemu := program(recipe)) is None:
        return unproved("Install QEMU's user mode to have that proved.")
    cpu = catalog.cpu(demands.cpu)
    if cpu is None or cpu.qemu is None or "+" in demands.cpu:
        return unproved("QEMU has no such CPU.")
    wanted = required_flags(demands.cpu, demands.cpu_extensions)
    model = ",".join([cpu.qemu, *(f"+{flag}" for flag in sorted(wanted - cpu.flags))])
    probe = _probe(qemu, model, venv)
    lacking = wanted & {re.sub(r"[.-]", "_", flag) for flag in UNSUPPORTED.findall(probe.output)}
    if lacking:
        return unproved(f"This QEMU cannot emulate {', '.join(sorted(lacking))}.")
    if probe.status != 0:
        return unproved(f"Python itself does not start on an emulated {model} here.")

    result = _run(model, venv, smoke_test, recipe)
    if result.passed:
        return Check.of("emulation", "passed", f"{level}: it computes on an emulated {model}.")
    is_verdict = result.status in (1, -signal.SIGILL) or OWN_REFUSAL in result.output
    if result.lacked_resources or not is_verdict:
        return unproved(f"The emulator gave no verdict. {result.why}")
    detail = f"Its flags say {level}, but it fails on an emulated {model}. {result.why}"
    return Check.of("emulation", "failed", detail)


def _probe(qemu: str, model: str, venv: Venv) -> Result:
    argv = [qemu, "-cpu", model, venv.bare, "-S", "-c", ""]
    return venv.run(argv, host_folders=[Path(qemu)], logged=False)


def _run(model: str, venv: Venv, smoke_test: str, recipe: Recipe) -> Result:
    qemu = program(recipe)
    assert qemu
    venv.context.print(f"Running the smoke test on an emulated {model}")
    cpu = f"{model},{QUIET}" if recipe.target.arch == "x86_64" else model
    under = (qemu, "-cpu", cpu)
    return venv.run_smoke_test(smoke_test, under=under, env=gpu.HIDDEN, with_cuda=recipe.cuda)
