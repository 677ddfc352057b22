"""Whether a wheel runs on a machine."""

import pytest

from builds import catalog
from builds.products.wheels import fit
from builds.recipes import hardware
from builds.recipes.facts import Gpu
from builds.recipes.hardware import Hardware

pytestmark = pytest.mark.unit

NEHALEM = "Architecture: x86_64\nModel name: Xeon X5650\nFlags: fpu " + " ".join(
    sorted(catalog.cpu("westmere").flags)
)


@pytest.mark.parametrize(
    ("toolkit", "capability", "driver", "problem"),
    [
        ("12.2", "8.6", {"driver_cuda": "12.0"}, ""),  # machine code of its family
        ("12.2", "7.5", {}, "no code for a GPU of capability 7.5"),
        ("12.2", "9.0", {"driver_cuda": "12.2"}, ""),  # by PTX
        ("12.2", "9.0", {"driver_cuda": "12.0"}, "driver for CUDA 12.2"),
        ("12.2", "12.0", {"driver_cuda": "13.0"}, "CUDA 12.2 is too old"),
        ("12.2", "8.0", {"driver_cuda": "11.8"}, "driver for CUDA 12;"),
        ("12.2", "8.0", {"driver": "470.82"}, "driver 525 or later"),
        ("12.2", "8.7", {"jetpack": "5.1", "cuda": "11.4"}, "the board has 11.4"),
    ],
)
def test_a_gpu_needs_code_a_toolkit_and_a_driver(toolkit, capability, driver, problem):
    demands = fit.Demands("linux-x86_64", "x86-64", (), toolkit, ("8.0",), ("8.0",))
    machine = Hardware(gpus=(Gpu(name="card", capability=capability),), **driver)
    verdict = fit.check(demands, machine)
    assert verdict.runs == (not problem)
    assert problem in " ".join(verdict.problems)


def test_what_was_not_pasted_is_a_doubt_and_no_promise():
    demands = fit.Demands("linux-x86_64", "x86-64-v4", cuda="12.2")
    assert len(fit.check(demands, Hardware()).doubts) == 4
    assert "lacks avx, avx2" in fit.check(demands, hardware.parse(NEHALEM)).problems[0]
    assert "is aarch64" in fit.check(demands, Hardware(arch="aarch64")).problems[0]
