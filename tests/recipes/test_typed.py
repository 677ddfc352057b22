"""An answer as people type it means what its clean form means, or is refused with the cause."""

import pytest

from builds.recipes.resolve import InvalidRecipe, resolve

pytestmark = pytest.mark.unit

SHA = "ab" * 32
DIFF = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"


def nested(key, value):
    outer, _, inner = key.partition(".")
    return {"tensorflow": "2.15", outer: {inner: value} if inner else value}


@pytest.mark.parametrize(
    ("key", "forms", "clean"),
    [
        (
            "tensorflow",
            ["v2.15", " V2.15.1 ", "r2.15", "TF 2.15", "2,15", "2.15.x", 2.15],
            "2.15.1",
        ),
        ("tensorflow", ["tensorflow==2.15.0", "\ufeff2.15.0\r\n", "\u201c2.15.0\u201d"], "2.15.0"),
        ("tensorflow", ["r1.14", "1.14"], "1.14.0"),
        ("tensorflow", ["1.15"], "1.15.5"),
        ("tensorflow", ["2.16.0"], "2.16.1"),
        ("tensorflow", ["2.5.0rc2", "v2.5.0-RC2", "2.5-rc2"], "2.5.0-rc2"),
        ("package", ["TFLite_Runtime", "tflite runtime", "lite"], "tflite-runtime"),
        ("package", ["tf_nightly", "nightly"], "tf-nightly"),
        ("platform", ["Linux", "linux_x86_64", "linux/amd64"], "linux-x86_64"),
        ("platform", ["linux-arm64", "Linux aarch64"], "linux-aarch64"),
        ("python", ["3.10", 3.10, "3.10.12", "Python 3.10", "cp310", "py310", 310, "3,10"], "3.10"),
        ("bazel", ["v6.5.0", "6.5", "Bazel 6.5.0"], "6.5.0"),
        ("bazel", [6, "6.1"], "6.1.0"),
        ("compiler", ["GCC 11", "gcc11", "g++-11", "gcc"], "gcc-11"),
        ("compiler", ["gcc 9.4.0", "GCC-9,4"], "gcc-9.4"),
        ("compiler", ["Clang 17.0.6", "LLVM 17", "clang++-17"], "clang-17"),
        ("compiler", ["MSVC 2015 update 3", "msvc-14.0", "Visual Studio 2015"], "msvc-2015"),
        ("compiler", ["System", "Xcode Clang 10.1", "Clang from Xcode 10.15"], "system"),
        ("cpu", ["-march=x86-64-v3", "X86_64_V3", "AVX2", "x86\u201364\u2013v3"], "x86-64-v3"),
        ("cpu", ["Sandy Bridge", "corei7-avx"], "sandybridge"),
        ("features.mkl", ["Yes", "ON", 1, "true", "y"], True),
        ("features.xla", ["no", "Off", 0, "FALSE"], False),
        ("cuda.version", ["CUDA 12.2", "v12.2", 12.2, "12,2", 12], "12.2"),
        ("cuda.cudnn", ["cuDNN 8.9", "v8.9", 8.9], "8.9"),
        ("cuda.capabilities", ["8,6", "sm_86", "SM86", "compute_86", 8.6, 86, "8.6+PTX"], ["8.6"]),
        (
            "cuda.capabilities",
            [
                "8.6; 8.9",
                "8.9,8.6",
                "8,6; 8,9",
                "sm_86 sm_89",
                "86,89",
                [8.9, "8.6", 8.6],
                "8.6-8.9",
            ],
            ["8.6", "8.9"],
        ),
        ("cuda.capabilities", ["12.0, 8.6", "sm_86,compute_120"], ["8.6", "12.0"]),
        ("cxx_standard", [17, "C++17", "-std=c++1z", "/std:c++17"], "c++17"),
        ("oldest_system.glibcxx", ["GLIBCXX_3.4.30"], "3.4.30"),
        ("compiler_flags", ["-O3 '-DA=b c'", ["-O3", "-DA=b c"]], ["-O3", "-DA=b c"]),
        (
            "bazel_flags",
            ["--config dbg -c opt", ["--config", "dbg", "-c opt"], "--config=dbg \\\r\n -c opt"],
            ["--config=dbg", "--compilation_mode=opt"],
        ),
    ],
)
def test_every_form_gives_the_clean_value(key, forms, clean):
    for form in forms:
        value = resolve(nested(key, form)).as_data()
        for name in key.split("."):
            value = value[name]
        assert value == clean, form


def test_keys_may_have_any_case_and_blank_answers_take_the_default():
    typed = {" TensorFlow ": "2.15", "Python": " ", "CXX-Standard": 17, "CUDA": {"Capability": 86}}
    clean = {"tensorflow": "2.15", "cxx_standard": "c++17", "cuda": {"capabilities": ["8.6"]}}
    assert resolve(typed) == resolve(clean)


def test_a_patch_means_the_same_with_windows_line_ends():
    saved_on_windows = "\ufeff" + DIFF.replace("\n", "\r\n")
    assert resolve(nested("patches", [{"diff": saved_on_windows}])).patches[0].diff == DIFF


@pytest.mark.parametrize(
    ("key", "value", "field", "cause"),
    [
        ("pyhton", "3.11", "pyhton", "Did you mean python?"),
        ("mkl", True, "mkl", "Did you mean features.mkl?"),
        ("jobs", 4, "jobs", "--jobs"),
        ("features.xal", True, "features.xal", "Did you mean xla?"),
        ("cuda.cudn", "8", "cuda.cudn", "Did you mean cudnn?"),
        ("cuda.python", "3.9", "cuda.python", "move it above the tables"),
        ("tensorflow", 2.1, "tensorflow", "may mean 2.1 or 2.10"),
        ("tensorflow", "1.16", "tensorflow", "There is no TensorFlow 1.16"),
        ("tensorflow", "my-branch", "tensorflow", "source.ref"),
        ("tensorflow", "", "tensorflow", "It is missing"),
        ("python", "3", "python", "not exact enough"),
        ("python", "3.1", "python", "Did you mean 3.10?"),
        ("python", 16**5000, "python", "very long number"),
        ("package", "tensorflow-cup", "package", "Did you mean tensorflow-cpu?"),
        ("cuda.capabilities", "8", "cuda.capabilities", "ambiguous"),
        ("cuda.capabilities", "8,6,8,9", "cuda.capabilities", "ambiguous"),
        ("cuda.capabilities", "sm_90a", "cuda.capabilities", "one chip only"),
        ("cuda.path", '/opt/"cuda', "cuda.path", "quote"),
        ("features.mkl", "maybe", "features.mkl", "neither true nor false"),
        ("features.jemalloc", True, "features.jemalloc", "1.11 was the last release"),
        ("features.tensorrt", True, "features.tensorrt", "Only CUDA builds"),
        ("cpu", "x86-64; id", "cpu", "not a name for -march"),
        ("source", "debian", "source", "2.14.1 only"),
        ("source", {"archive": "https://a.example/t.tgz"}, "source.sha256", "missing"),
        ("source", {"git": "https://a.example/t", "ref": "--force"}, "source.ref", "branch"),
        ("source", {"folder": "here"}, "source.folder", "absolute"),
        ("bazel_flags", ["//other:target"], "bazel_flags", "not a Bazel option"),
        ("compiler_flags", ["-O2\nbuild --x"], "compiler_flags", "line break"),
        ("compiler_flags", ["-O2"] * 101, "compiler_flags", "the limit is 100"),
        ("compiler_flags", ["-D" + "A" * 2000], "compiler_flags", "the limit is 2,000"),
        ("patches", [{"diff": "no diff"}], "patches", "patch-1.diff"),
        ("patches", [{"diff": DIFF + " " * 2**20}], "patches.diff", "at most 1 MiB"),
        ("patches", ["fix.diff"], "patches", "reads from disk"),
        ("overrides", [{"name": "eigen_archive"}], "overrides.sha256", "missing"),
        ("overrides", [{"name": "a", "sha256": SHA}] * 2, "overrides", "twice"),
        ("ios_architectures", "arm64", "ios_architectures", "no use for it"),
        ("format", 2, "format", "Upgrade tfwizard"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_field_and_the_cause(key, value, field, cause):
    with pytest.raises(InvalidRecipe) as refusal:
        resolve(nested(key, value))
    assert cause in refusal.value.problems[field]


def test_every_field_at_fault_is_named_at_once():
    with pytest.raises(InvalidRecipe) as refusal:
        resolve({"tensorflow": "two", "python": "three", "cuda": {"version": "twelve"}})
    assert refusal.value.problems.keys() == {"tensorflow", "python", "cuda.version"}


def test_an_unasked_question_may_be_given_the_answer_that_holds_anyway():
    assert resolve(nested("features.jemalloc", False)) == resolve({"tensorflow": "2.15"})
