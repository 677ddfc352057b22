"""The macOS route, as far as pip, a compiler and a shell on Linux can judge it."""

import subprocess
import sys
import zipfile

import pytest

from builds import catalog
from builds.plans.steps import Write
from tests.plans.routes.plans import compile_step, plan_of, run_here, titled, tool, write_tree

ARM, INTEL = "macos-arm64", "macos-x86_64"


def pip_accepts(tag, mac, folder):
    with zipfile.ZipFile(folder / f"made-1-py3-none-{tag}.whl", "w") as wheel:
        wheel.writestr("made-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: made\nVersion: 1")
        wheel.writestr("made-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    argv = [sys.executable, "-m", "pip", "--isolated", "download", "--no-index", "--no-deps"]
    argv += ["--platform", mac, "-d", folder / "taken", wheel.filename]
    return subprocess.run(argv, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("tensorflow", "platform", "flags", "mac"),
    [
        ("2.19", ARM, [], "macosx_12_0_arm64"),
        ("2.21", INTEL, [], "macosx_10_15_x86_64"),
        ("2.21", ARM, ["--macos_minimum_os=13.3"], "macosx_14_0_arm64"),
    ],
)
def test_pip_accepts_the_wheels_tag(tensorflow, platform, flags, mac, tmp_path):
    """The tag is put together as in tensorflow/tools/pip_package/utils/tf_wheel.bzl from 2.19."""
    step = compile_step(plan_of(tensorflow=tensorflow, platform=platform, bazel_flags=flags))
    version = step.env.get("MACOSX_DEPLOYMENT_TARGET", "").replace(".", "_")
    tag = "_".join(filter(None, ("macosx", version, platform.removeprefix("macos-"))))

    assert pip_accepts(tag, mac, tmp_path)


def test_the_compiler_is_given_the_recipes_own_minimum_last():
    planned = plan_of(tensorflow="2.19", platform=ARM, bazel_flags=["--macos_minimum_os=14.0"])
    given = [
        word for word in compile_step(planned).argv if "minimum_os" in word or "MACOSX" in word
    ]
    assert {word.rpartition("=")[2] for word in given} == {"14.0"}


@pytest.mark.parametrize(
    ("tensorflow", "platform", "passes"),
    [("2.7", ARM, False), ("2.7", INTEL, True), ("2.19", ARM, True), ("2.20", ARM, False)],
)
def test_the_command_line_tools_alone_stop_only_the_builds_that_need_xcode(
    tensorflow, platform, passes, tmp_path
):
    stub = "#!/bin/sh\necho \"tool 'xcodebuild' requires Xcode\" >&2; exit 1\n"
    write_tree(tmp_path, {"bin/xcodebuild": stub})
    planned = plan_of(tensorflow=tensorflow, platform=platform)

    checks = [step for step in planned.steps_in("preflight") if "Xcode" in step.title]

    assert all(run_here(step, tmp_path).returncode == 0 for step in checks) == passes


@pytest.mark.parametrize(
    ("tensorflow", "clang_build", "passes"),
    [
        ("2.11", 13160021, True),
        ("2.11", 14000029, False),
        ("2.11", 14030022, True),
        ("2.14", 15000040, False),
        ("2.14", 14030022, True),
    ],
)
def test_an_xcode_that_cannot_link_the_release_is_stopped_in_preflight(
    tensorflow, clang_build, passes, tmp_path
):
    xcrun = f'#!/bin/sh\nshift; exec gcc -D__apple_build_version__={clang_build} "$@"\n'
    write_tree(tmp_path, {"bin/xcrun": xcrun})
    planned = plan_of(tensorflow=tensorflow, platform=ARM)
    probe = titled(planned, "Write xcode.c")
    assert isinstance(probe, Write)
    (tmp_path / "xcode.c").write_text(probe.content)

    result = run_here(titled(planned, "Check the version of Xcode"), tmp_path)

    assert (result.returncode == 0) == passes, result.stderr


@pytest.mark.parametrize(
    ("tensorflow", "macos", "avoided"),
    [("2.13", "26.1", True), ("2.13", "15.7.1", False), ("2.16", "26.1", False)],
)
def test_a_wrapper_that_macos_would_not_start_is_avoided(tensorflow, macos, avoided, tmp_path):
    write_tree(tmp_path, {"bin/sw_vers": f"#!/bin/sh\necho {macos}\n", ".bazelrc": ""})

    for step in plan_of(tensorflow=tensorflow, platform=ARM).steps_in("configure"):
        if "wrapper" in step.title:
            assert run_here(step, tmp_path).returncode == 0

    assert ("BAZEL_USE_CPP_ONLY_TOOLCHAIN=1" in (tmp_path / ".bazelrc").read_text()) == avoided


@pytest.mark.full
def test_a_rule_finds_gnu_realpath_ahead_of_the_one_of_macos(tmp_path):
    """From 2.13 a genrule in tensorflow/tensorflow.bzl calls realpath --relative-to."""
    from builds.worker.tools import conda

    bsd = "#!/bin/sh\necho 'realpath: illegal option -- -' >&2; exit 1\n"
    write_tree(tmp_path, {"bin/realpath": bsd})
    planned = plan_of(tensorflow="2.14", platform=ARM)
    installed = conda.program(" ".join(tool(planned, "programs").conda), "realpath")
    (tmp_path / "programs").symlink_to(installed.parent.parent)
    rule = {"argv": ("sh", "-c", "realpath --relative-to=/usr /usr/lib")}

    result = run_here(compile_step(planned).model_copy(update=rule), tmp_path)

    assert result.stdout == "lib\n"


@pytest.mark.toolchains
def test_the_default_bazel_6_gives_its_compiler_wrapper_a_uuid():
    """macOS 26 starts no program without one. Bazel carries these rules on every system."""
    from builds.worker.tools import conda

    recipes = (
        plan_of(tensorflow=each.series, platform=INTEL).recipe for each in catalog.releases()
    )
    [version] = {recipe.bazel for recipe in recipes if recipe.bazel.startswith("6.")}
    prefix = conda.program(f"bazel={version}", "bazel").parent.parent
    [rules] = prefix.glob("share/bazel/install/*/embedded_tools/tools/cpp/osx_cc_configure.bzl")

    assert "wrapped_clang" in rules.read_text()
    assert "-no_uuid" not in rules.read_text()
