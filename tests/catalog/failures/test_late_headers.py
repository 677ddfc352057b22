"""Records for 2.6 to 2.22, held against the releases' real headers and the plans' compilers."""

from types import SimpleNamespace

import pytest

from builds.plans.planner import plan
from tests.catalog.failures.test_late_sources import DownloadedCuda, diagnosed, without
from tests.catalog.failures.test_later_tools import compiles, cured, evaluated
from tests.fixtures.headers import Headers
from tests.plans.routes.plans import compile_step
from tests.recipes.judging import recipe

LOGGING = '#include "absl/log/log.h"\nvoid say(int count) { LOG(INFO) << count; }\n'
FLATTENING = """
#include "xla/tsl/concurrency/future.h"
using tsl::Future;
Future<int> flat(const Future<Future<int>>& nested) { return nested.Flatten(); }
"""
NVCC = {"version": "12.8", "cudnn": "9.8", "capabilities": ["8.6"], "compiler": "nvcc"}


def with_environment(made, monkeypatch):
    """Sets what the plan's options tell Bazel to set for nvcc."""
    for word in compile_step(plan(made)).argv:
        if word.startswith("--action_env=NVCC_"):
            monkeypatch.setenv(*word.removeprefix("--action_env=").split("=", 1))
    return made


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("cure", "release", "compiler", "keys", "source"),
    [
        (
            "gcc-const-capture",
            "2.19",
            "gcc-9",
            {},
            '#include "xla/backends/cpu/runtime/convolution_thunk_internal.h"\n',
        ),
        (
            "gcc-const-capture",
            "2.21",
            "gcc-9",
            {},
            '#include "xla/backends/cpu/runtime/convolution_lib.h"\n',
        ),
        ("future-flatten", "2.22", "gcc-13", {}, FLATTENING),
        (
            "eigen-avx512-fp16",
            "2.21",
            "gcc-13",
            {"cpu": "sapphirerapids"},
            '#include "Eigen/Core"\n',
        ),
    ],
    ids=["capture-2.19", "capture-2.21", "flatten", "halves"],
)
def test_gcc_compiles_a_header_only_with_its_cure(tmp_path, cure, release, compiler, keys, source):
    made = recipe(release, compiler=compiler, **keys)
    result = Headers(made, tmp_path / "cured").compile(source, "-DEIGEN_USE_THREADS")
    assert result.returncode == 0, result.stdout
    uncured = Headers(without(cure, made), tmp_path / "uncured")
    assert diagnosed(uncured.compile(source, "-DEIGEN_USE_THREADS")) == cure


@pytest.mark.toolchains
def test_nvcc_reads_abseil_with_clang_19_as_its_host(tmp_path, monkeypatch):
    made = recipe("2.20", compiler="clang-19", cuda=NVCC)
    uncured = DownloadedCuda(made, tmp_path / "uncured").compile_kernel(LOGGING)
    assert diagnosed(uncured) == "nvcc-nullability"
    with_environment(made, monkeypatch)
    result = DownloadedCuda(made, tmp_path / "cured").compile_kernel(LOGGING)
    assert result.returncode == 0, result.stdout


def test_the_tensorrt_converter_does_without_reduce(tmp_path):
    name = "tensorflow/compiler/tf2tensorrt/convert/ops/einsum.cc"
    text = (
        "#include <functional>\n"
        "bool any(int* counts) { return std::reduce(counts, counts + 2, false, "
        "std::logical_or<int>()); }\n"
    )
    made = recipe("2.10", compiler="gcc-8", cuda=True, features={"tensorrt": True})
    old = "-std=c++14"  # for a library without std::reduce
    assert not compiles(f"#include <numeric>\n{text}", old)
    assert compiles(cured(made, "tensorrt-reduce", tmp_path, {name: text})[name], old)


def test_abseil_no_longer_reads_a_string_in_its_assertion(tmp_path):
    name, header = "third_party/repo.bzl", tmp_path / "absl/strings/internal/string_constant.h"
    header.parent.mkdir(parents=True)
    header.write_text('static_assert(value.empty() || 2 * value[0] != 1, "");\n')
    text = (
        "def _tf_http_archive_impl(ctx):\n    link_dict = {}\n"
        "    for dst, src in link_dict.items():\n        ctx.symlink(src, dst)\n"
    )
    after = cured(recipe("2.7", cuda="11.6"), "nvcc-11-6-abseil", tmp_path, {name: text})

    def template(target, source, substitutions, executable):
        [(old, new)] = substitutions.items()
        (tmp_path / target).write_text((tmp_path / source).read_text().replace(old, new))

    assert not compiles(header.read_text())
    evaluated(after[name])["_tf_http_archive_impl"](
        SimpleNamespace(
            attr=SimpleNamespace(name="com_google_absl"),
            path=lambda path: SimpleNamespace(exists=(tmp_path / path).exists()),
            template=template,
        )
    )
    assert compiles(header.read_text())
