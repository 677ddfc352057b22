"""What is said of a recipe for the worker that builds it, and for the machine that uses it."""

import pytest

from builds import catalog
from builds.recipes import changes, presets
from builds.recipes.checks import default_jobs
from builds.recipes.facts import Gpu, TreeFacts
from builds.recipes.hardware import Hardware
from tests.recipes.judging import GIB, finding, levels, recipe, worker

LITE = presets.find("lite-debian").recipe
CONFINED = worker(registries_only=True)
MIRRORED = worker(registries_only=True, mirrored_prefixes=(catalog.UPSTREAM,))


def gpu(capability, **more):
    return Hardware(gpus=(Gpu(name="card", capability=capability),), **more)


def test_tools_and_room_are_judged_only_for_a_worker():
    old = recipe("1.3", cuda=True)
    assert levels(old, jobs=1000) == {}
    assert levels(old, worker(), jobs=1000) == {
        "compiler-unobtainable": "refuse",
        "cuda-unobtainable": "refuse",
        "too-many-jobs": "refuse",
    }


def test_lite_debian_needs_only_registries_and_a_debian_mirror():
    assert levels(LITE, CONFINED) == {}
    found = finding("no-debian-mirror", LITE, worker(has_debian_mirror=False))
    assert found.level == "refuse" and "TFWIZARD_DEBIAN_MIRROR" in found.message


def test_a_confined_worker_is_told_what_it_cannot_download():
    full = recipe("2.16")
    assert levels(full, CONFINED) == {"download-not-allowed": "refuse"}
    assert levels(full, MIRRORED) == {}
    local = {"archive": "http://127.0.0.1:8000/tree.tgz", "sha256": "0" * 64}
    assert levels(recipe("2.16", source=local), CONFINED) == {}
    assert levels(recipe("2.14", source="debian"), CONFINED) == {
        "dependencies-out-of-reach": "warn"
    }


@pytest.mark.parametrize(
    ("tensorflow", "nearest"),
    [("2.15", "6.5.0"), ("2.12", "5.4.1"), ("2.21", "7.7.1"), ("1.13", "0.20.0")],
)
def test_for_a_bazel_that_cannot_be_had_the_nearest_newer_is_offered(tensorflow, nearest):
    found = finding("bazel-unobtainable", recipe(tensorflow), MIRRORED)
    assert (found.level, found.fixes[0].changes) == ("refuse", {"bazel": nearest})


def test_bazel_can_come_from_npm_a_mirror_or_the_worker():
    def can_be_had(tensorflow, **facts):
        return "bazel-unobtainable" not in levels(
            recipe(tensorflow), CONFINED.model_copy(update=facts)
        )

    assert can_be_had("1.15") and not can_be_had("1.15", has_npm_registry=False)
    assert not can_be_had("2.5")
    assert can_be_had("2.5", mirrored_prefixes=("https://github.com/",))
    assert can_be_had("2.5", bazels={"3.7.2": "/usr/bin/bazel-3.7.2"})


def test_an_own_tree_may_pin_a_bazel_that_can_be_had():
    own = recipe("2.14", source={"folder": "/tree"})
    assert levels(own, CONFINED) == {"bazel-unobtainable": "warn"}
    assert levels(own, CONFINED, TreeFacts()) == {"bazel-unobtainable": "refuse"}


def test_an_old_cuda_must_be_on_the_worker():
    old = recipe("2.13", cuda=True)
    message = finding("cuda-unobtainable", old, worker()).message
    assert "cuda.path" in message and "Dockerfile" in message
    equipped = worker(cuda_toolkits={"11.8": "/opt/cuda"})
    assert levels(old, equipped) == {}
    assert levels(recipe("2.13", cuda={"path": "/srv/cuda"}), worker()) == {"cuda-path": "warn"}
    assert levels(recipe("2.11", cuda={"path": "/opt/cuda"}), equipped) == {"cuda-path": "refuse"}
    assert levels(recipe("2.15", cuda=True), worker()) == {}


def test_an_old_compiler_must_be_on_the_worker():
    old = recipe("1.14", compiler="gcc-4.8")
    assert finding("compiler-unobtainable", old, worker()).fixes[0].label == "Use GCC 7.5"
    equipped = worker(compilers={"gcc-4.8": "/usr/bin/gcc-4.8"})
    assert "compiler-unobtainable" not in levels(old, equipped)
    assert levels(LITE, worker(system_compiler=None)) == {"compiler-unobtainable": "refuse"}


def test_the_systems_compiler_is_judged_as_what_it_is():
    own = recipe("2.15", compiler="system", cuda=True)
    assert levels(own, worker()) == {}
    assert levels(own, worker(system_compiler="gcc-13.2"))["host-compiler-too-new"] == "refuse"


def test_other_things_that_a_worker_may_lack():
    assert levels(recipe("1.15", python="3.3"), worker()) == {"python-unobtainable": "refuse"}
    assert levels(recipe("2.16", source={"ref": "r2.16"}), worker(programs=())) == {
        "git-missing": "warn"
    }
    assert levels(recipe("2.16"), worker(platform="macos-arm64")) == {"worker-platform": "refuse"}
    assert levels(recipe("2.16", cuda=True), worker(driver_cuda="11.4")) == {
        "worker-driver-too-old": "warn"
    }
    without_avx = worker(cpu_flags=tuple(catalog.cpu("x86-64-v2").flags))
    assert levels(recipe("2.16"), without_avx) == {"cpu-beyond-worker": "warn"}


@pytest.mark.parametrize("release", ["2.9", "2.12", "2.14"])
def test_a_build_that_imports_its_library_needs_a_worker_with_the_target_cpu(release):
    with_avx2 = worker(cpu_flags=tuple(catalog.cpu("x86-64-v3").flags))
    too_new = recipe(release, cpu="x86-64-v4")
    refusal = finding("cpu-beyond-worker", too_new, with_avx2)
    assert (refusal.level, refusal.fixes[0].changes) == ("refuse", {"cpu": "x86-64-v3"})
    lite = recipe(release, cpu="x86-64-v4", package="tflite-runtime")
    assert levels(lite, with_avx2)["cpu-beyond-worker"] == "warn"


def test_a_mac_builds_for_ios():
    mac = worker(platform="macos-arm64", programs=("xcrun", "automake", "glibtoolize"))
    assert levels(presets.find("ios").recipe, mac) == {}


@pytest.mark.parametrize(("cores", "memory", "jobs"), [(64, 16, 7), (4, 64, 4), (8, 2, 1)])
def test_jobs_follow_memory_as_well_as_cores(cores, memory, jobs):
    assert default_jobs(recipe("2.16"), worker(cores=cores, memory_bytes=memory * GIB)) == jobs


def test_memory_and_disk():
    full, small = recipe("2.16"), worker(memory_bytes=8 * GIB)
    assert levels(full, small) == {}
    assert levels(full, small, jobs=8) == {"too-many-jobs": "warn"}
    assert levels(full, small, jobs=32) == {"too-many-jobs": "refuse"}
    assert finding("too-many-jobs", full, small, jobs=32).fixes[0].jobs == 3
    assert levels(full, worker(memory_bytes=GIB)) == {"low-memory": "refuse"}
    assert levels(full, worker(free_disk_bytes=10 * GIB)) == {"low-disk": "warn"}
    assert levels(full, worker(free_disk_bytes=GIB)) == {"low-disk": "refuse"}


@pytest.mark.parametrize(
    ("tensorflow", "target", "expected"),
    [
        ("2.15", gpu("8.6", driver_cuda="12.4"), {}),
        ("2.15", gpu("8.6", driver_cuda="12.0"), {"target-driver": "warn"}),
        ("2.15", gpu("8.6", driver_cuda="11.4"), {"target-driver": "refuse"}),
        ("2.15", gpu("8.6", driver="470.57.02"), {"target-driver": "refuse"}),
        ("2.3", gpu("7.5", driver_cuda="10.0"), {"target-driver": "refuse"}),
        ("2.15", gpu("9.0"), {"target-gpu": "warn"}),
        ("2.17", gpu("5.2"), {"target-gpu": "refuse"}),
        ("1.15", gpu("8.0"), {"target-gpu": "refuse"}),
        ("2.15", Hardware(cpu_flags=("sse", "sse2")), {"target-cpu": "refuse"}),
        ("2.15", Hardware(system="linux", arch="aarch64"), {"target-platform": "refuse"}),
    ],
)
def test_the_target_machine(tensorflow, target, expected):
    made = recipe(tensorflow, cuda=True)
    assert levels(made, target=target) == expected
    for code in expected:
        mended = changes.apply(made, finding(code, made, target=target).fixes[0].changes)
        assert "refuse" not in levels(mended, target=target).values()
