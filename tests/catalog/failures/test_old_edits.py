"""Cures for releases 1.0 to 2.5, on upstream's own headers where a wheel has them."""

import subprocess
import zipfile
from types import SimpleNamespace

import pytest

from builds.worker.tools import conda
from tests.fixtures.wheels import official
from tests.fixtures.workspaces import Workspace
from tests.plans.routes.plans import compile_step, edited, plan_of, write_tree

ON_WINDOWS = {"platform": "windows", "compiler": "msvc-2017"}


def headers(requirement, python="3.6"):
    with zipfile.ZipFile(official(requirement, python)) as wheel:
        return {
            name.partition("tensorflow/include/")[2]: wheel.read(name).decode("latin-1")
            for name in wheel.namelist()
            if "tensorflow/include/" in name and not name.endswith("/")
        }


def succeeds(folder, *argv):
    return subprocess.run(argv, cwd=folder, capture_output=True).returncode == 0


def compiles_only_when_cured(folder, files, argv, **choices):
    write_tree(folder, files)
    before = succeeds(folder, *argv)
    edited(plan_of(**choices), folder, {})
    return succeeds(folder, *argv) and not before


def loaded(text, **names):
    """The rules of a BUILD file, by name. This much Starlark is Python."""
    rules = {}

    def rule(name, **attributes):
        rules[name] = SimpleNamespace(**attributes)

    exec(text, {"cc_library": rule, "genrule": rule, "glob": list} | names)
    return rules


LOOPS = """\
typedef long npy_intp;
template <typename Functor>
void BinaryUFunc(char** args, npy_intp* dimensions, npy_intp* steps, void* data) {}
template <typename Functor>
void CompareUFunc(char** args, npy_intp* dimensions, npy_intp* steps, void* data) {
  BinaryUFunc<Functor>(args, dimensions, steps, data);
}
void (*loop)(char**, const npy_intp*, const npy_intp*, void*) = CompareUFunc<int>;
"""


def test_the_bfloat16_loops_suit_the_numpy_of_python_3_9(tmp_path):
    name = "tensorflow/python/lib/core/bfloat16.cc"
    argv = ["g++", "-fsyntax-only", name]
    assert compiles_only_when_cured(tmp_path, {name: LOOPS}, argv, tensorflow="2.3", python="3.9")


ROWS = """\
struct Rows {
  using reference = const long&;
  reference operator*() { return *row; }
  const long* row;
};
long first(const Rows rows) { return *rows; }
"""


def test_a_constant_iterator_over_sparse_rows_can_be_read(tmp_path):
    name = "tensorflow/contrib/boosted_trees/lib/utils/sparse_column_iterable.cc"
    argv = ["g++", "-fsyntax-only", name]
    assert compiles_only_when_cured(tmp_path, {name: ROWS}, argv, tensorflow="1.5", **ON_WINDOWS)


@pytest.mark.toolchains
def test_a_constant_iterator_over_inputs_can_be_read(tmp_path):
    user = (
        '#include "tensorflow/core/framework/op_kernel.h"\n'
        "int rank(const tensorflow::OpInputList::Iterator input) { return (*input).dims(); }\n"
    )
    files = headers("tensorflow==1.13.2") | {"user.cc": user}
    argv = ["g++", "-std=c++11", "-fsyntax-only", "-w", "-I.", "user.cc"]
    assert compiles_only_when_cured(tmp_path, files, argv, tensorflow="1.13", **ON_WINDOWS)


STRIDES = """\
#include <vector>
typedef long mkldnn_dim_t;
void describe(const mkldnn_dim_t* sizes);
void block(const int kNumDims) {
  mkldnn_dim_t input_dims[kNumDims];
  input_dims[0] = 1;
  describe(input_dims);
}
"""


def test_mkl_needs_no_array_of_variable_size(tmp_path):
    name = "tensorflow/core/util/mkl_util.h"
    argv = ["g++", "-xc++", "-fsyntax-only", "-Werror=vla", name]
    choices = {"tensorflow": "2.2", "platform": "windows", "features": {"mkl": True}}
    assert compiles_only_when_cured(tmp_path, {name: STRIDES}, argv, **choices)


CHECKSUMS = 'cc_library(\n    name = "aws-checksums",\n    srcs = glob(["crc.c"]),\n)\n'
CRC = """\
#include <stdint.h>
#include <aws/checksums/private/cpuid.h>
#include <aws/checksums/private/crc_priv.h>
uint32_t aws_checksums_crc32c_sw(const uint8_t *data, int length, uint32_t crc) { return crc; }
int main(void) { return aws_checksums_do_cpu_id(0) || aws_checksums_crc32c_hw(0, 0, 7) != 7; }
"""


@pytest.mark.toolchains
def test_the_checksums_of_s3_link_without_the_code_for_x86(tmp_path):
    name = "third_party/aws/aws-checksums.bazel"
    files = headers("tensorflow-cpu==2.3.4") | {"crc.c": CRC, name: CHECKSUMS}
    planned = plan_of(tensorflow="2.3", platform="linux-aarch64")
    rules = loaded(edited(planned, tmp_path, files)[name])
    gcc = ["gcc", "-Iexternal/aws-checksums/include", "-ocrc"]

    assert succeeds(tmp_path, "bash", "-c", rules["plain_crc"].cmd, "", *rules["plain_crc"].outs)
    assert not succeeds(tmp_path, *gcc, "crc.c")
    assert succeeds(tmp_path, *gcc, *rules["aws-checksums"].srcs)
    assert succeeds(tmp_path, "./crc")


CORD = '#include "absl/strings/cord.h"\n#define TF_CORD_SUPPORT 1\n'


def test_only_the_kernels_do_without_cord(tmp_path):
    name = "tensorflow/core/platform/default/cord.h"
    files = {name: CORD, "absl/strings/cord.h": "#error Cord is included\n"}
    argv = ["g++", "-fsyntax-only", "-I.", name]
    choices = {"tensorflow": "2.5", "cuda": {"version": "10.2"}}
    assert compiles_only_when_cured(tmp_path, files, [*argv, "-D__CUDACC__"], **choices)
    assert not succeeds(tmp_path, *argv)


STUB = """\
cc_library(
    name = "cudnn_stub",
    textual_hdrs = glob(["cudnn_*.inc"]),
    deps = if_cuda_is_configured([
        ":loader",
{more}    ]),
)
"""


@pytest.mark.parametrize("more", ["", '        ":cudnn_version",\n'])
def test_the_cudnn_stub_declares_its_header_once(tmp_path, more):
    name = "tensorflow/stream_executor/cuda/BUILD"
    planned = plan_of(tensorflow="2.3", platform="windows", cuda={"version": "11.0"})
    text = edited(planned, tmp_path, {name: STUB.format(more=more)})[name]
    rules = loaded(text, if_cuda_is_configured=list)
    assert sorted(rules["cudnn_stub"].deps) == [":cudnn_version", ":loader"]


PLANES = """\
#include <vector>
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
namespace tensorflow {
int count(const std::vector<absl::string_view>& names) {
  return absl::flat_hash_set<absl::string_view>(names.begin(), names.end()).size();
}
}
"""


@pytest.mark.toolchains
def test_gcc_7_3_defines_the_allocator_that_it_calls(tmp_path):
    name = "tensorflow/core/profiler/utils/xplane_utils.cc"
    compiler = conda.program("gxx_impl_linux-64=7.3.0", "x86_64-conda_cos6-linux-gnu-g++")
    script = f"{compiler} -std=c++14 -O2 -I. -c {name} && ! nm -uC *.o | grep 'allocator()'"
    files = headers("tensorflow-cpu==2.4.4") | {name: PLANES}
    argv = ["sh", "-c", script]
    assert compiles_only_when_cured(tmp_path, files, argv, tensorflow="2.5", compiler="gcc-7.3")


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("choices", "program", "usual"),
    [
        ({"compiler": "clang-17"}, "clang", []),
        ({"cpu": "skylake-avx512"}, "gcc", ["-march=skylake-avx512"]),
    ],
)
def test_the_eigen_of_1_0_compiles(tmp_path, choices, program, usual):
    user = '#include "third_party/eigen3/unsupported/Eigen/CXX11/Tensor"\n'
    files = headers("tensorflow==1.0.1") | {"user.cc": user}
    workspace = Workspace(tmp_path, files, tensorflow="1.0", **choices)
    argv = [workspace.tool("compiler") / "bin" / program, "-std=c++11", "-fsyntax-only", "-I."]
    words = [word.partition("=") for word in compile_step(workspace.plan).argv]
    planned = [flag for option, _, flag in words if option in ("--copt", "--cxxopt")]

    assert not succeeds(workspace.source, *argv, *usual, "user.cc")
    assert succeeds(workspace.source, *argv, *usual, *planned, "user.cc")
