"""The presets jetson-tx2, cpu-cxx17 and gpu-1.3."""

import hashlib
import subprocess

import pytest

from builds import catalog
from builds.plans.steps import Run
from builds.recipes import presets
from builds.recipes.checks import check
from builds.worker.run_context import RunContext
from builds.worker.tools import toolchains
from tests.plans.routes.plans import edited, preset_plan, titled, tool, write_tree

CPU_JAVA = "src/main/java/com/google/devtools/build/lib/util/CPU.java"
BAZEL_SOURCE = {
    CPU_JAVA: 'X86("x86", ImmutableSet.of("amd64")),\nARM("arm", ImmutableSet.of("armv7l")),\n',
    "compile.sh": "mkdir output\n"
    f"{{ echo '#!/bin/sh'; echo 'cat <<END'; cat {CPU_JAVA}; echo END; }} >output/bazel\n"
    "chmod +x output/bazel\n",
}
TAUGHT = (
    'X86("x86", ImmutableSet.of("amd64")),\nARM("arm", ImmutableSet.of("aarch64", "armv7l")),\n'
)


@pytest.fixture
def bazel_mirror(served_folder, packed, tmp_path):
    folder, address = served_folder
    archive = packed(BAZEL_SOURCE, "zip")
    checksum = f"{hashlib.sha256(archive).hexdigest()}  bazel-0.4.5-dist.zip\n"
    write_tree(folder, {"0.4.5/bazel-0.4.5-dist.zip.sha256": checksum})
    (folder / "0.4.5/bazel-0.4.5-dist.zip").write_bytes(archive)
    return f"{catalog.BAZEL_RELEASES}/={address}/"


@pytest.fixture
def java(tmp_path):
    """The small source needs none of these, but the plan looks for them."""
    return write_tree(tmp_path / "java", dict.fromkeys(("javac", "zip"), "#!/bin/sh\n"))


def test_jetsons_script_builds_bazel_with_no_micromamba(bash_scripts, bazel_mirror, java):
    launch = ("$TOOLS/bazel/launcher/bazel",)
    env = {"PATH": "$HOST_PATH"}
    steps = [
        tool(preset_plan("jetson-tx2"), "bazel"),
        Run(title="Start it", stage="toolchain", argv=launch, env=env, stdout="$OUT/said"),
    ]

    settings = {"TFWIZARD_MIRRORS": bazel_mirror, "TFWIZARD_DOWNLOADS": "registries"}
    result = bash_scripts.run(steps, **settings, PATH=f"{java}:/usr/bin:/bin")

    assert result.returncode == 0, result.said
    assert (bash_scripts.out / "said").read_text() == TAUGHT


def test_a_worker_builds_bazel_too(bazel_mirror, java, tmp_path, monkeypatch):
    monkeypatch.setenv("TFWIZARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TFWIZARD_MIRRORS", bazel_mirror)
    monkeypatch.setenv("TFWIZARD_SANDBOX", "off")
    monkeypatch.setenv("PATH", f"{java}:/usr/bin:/bin")

    bazel = toolchains.install(tool(preset_plan("jetson-tx2"), "bazel"), RunContext())

    assert subprocess.check_output([bazel.folder / "launcher/bazel"], text=True) == TAUGHT
    assert not (bazel.folder / "source").exists()


def test_jetsons_script_makes_the_same_cures_as_a_worker(bash_scripts, tmp_path):
    github = "https://github.com/google/protobuf/archive/0b059a3d8a8f.tar.gz"
    wrappers = ("Core", "Eigenvalues", "SVD")
    files = {f"third_party/eigen3/Eigen/{name}": f'#include "Eigen/{name}"\n' for name in wrappers}
    files["tensorflow/workspace.bzl"] = f'urls = [\n  "{github}",\n  "mirror",\n]\n' * 2
    planned = preset_plan("jetson-tx2")
    tree = str(write_tree(tmp_path / "tree", files))
    fetch = planned.steps[0].model_copy(update={"kind": "folder", "url": tree})

    result = bash_scripts.run([fetch, *planned.steps_in("source")[1:]])

    assert result.returncode == 0, result.said
    for name, text in edited(planned, tmp_path / "worker", files).items():
        assert files[name] != text == (bash_scripts.src / name).read_text()


@pytest.mark.parametrize("name", ["jetson-tx2", "gpu-1.3", "cpu-cxx17"])
def test_the_preset_has_no_known_fault_left(name):
    assert not check(presets.find(name).recipe).concerns


def test_every_presets_replacement_archive_has_a_checksum():
    overrides = [one for preset in presets.presets().values() for one in preset.recipe.overrides]
    assert [override.name for override in overrides if not override.sha256] == []


def test_the_cures_of_cxx17_supply_the_missing_includes(tmp_path):
    planned = preset_plan("cpu-cxx17", package="tf-nightly")
    gif, executor = "tensorflow/core/lib/gif/gif_io", "tensorflow/stream_executor/stream_executor"
    files = {
        f"{gif}.h": "",
        f"{gif}.cc": f'#include "{gif}.h"\nvoid clear(char* x) {{ std::memset(x, 0, 1); }}\n',
        "absl/memory/memory.h": "namespace absl { int make_unique(); }\n",
        f"{executor}_pimpl.h": f'#include "{gif}.h"\nint x = absl::make_unique();\n',
    }

    def failing():
        argv = ["g++", "-I.", "-std=c++17", "-fsyntax-only", "-xc++"]
        runs = (subprocess.run([*argv, name], cwd=tmp_path, capture_output=True) for name in files)
        return sum(run.returncode != 0 for run in runs)

    write_tree(tmp_path, files)
    assert failing() == 2
    edited(planned, tmp_path, files)
    assert failing() == 0


@pytest.mark.parametrize(
    ("cuda", "cudnn", "problem"),
    [("8.0.61", 6, ""), ("8.0.61", 5, "asks for cuDNN 6"), ("9.0.176", 6, "asks for CUDA 8.0")],
)
def test_gpu_1_3_reads_the_installed_versions(bash_scripts, tmp_path, cuda, cudnn, problem):
    files = {
        "version.txt": f"CUDA Version {cuda}\n",
        "include/cudnn.h": f"#define CUDNN_MAJOR      {cudnn}\n#define CUDNN_MINOR 0\n",
    }
    toolkit = {"version": "8.0", "cudnn": "6", "path": str(write_tree(tmp_path / "a kit", files))}
    planned = preset_plan("gpu-1.3", cuda=toolkit)

    steps = [titled(planned, "Write compare-cuda.sh"), titled(planned, "Read the installed")]
    result = bash_scripts.run(steps)

    assert result.returncode == bool(problem), result.said
    assert (problem or "cuDNN 6, says") in result.said
