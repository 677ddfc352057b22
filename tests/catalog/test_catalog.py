import pytest

from builds import catalog
from builds.recipes import changes, lookup, presets
from builds.recipes.checks import check
from builds.recipes.resolve import resolve
from tests.recipes.judging import levels, recipe

pytestmark = pytest.mark.unit


def test_every_tested_configuration_is_fine_with_each_of_its_pythons():
    rows = catalog.tested_configurations()
    assert rows
    for row in rows:
        for python in row.python_versions:
            assert levels(resolve(row.as_recipe_data(python))) == {}, row


@pytest.mark.parametrize(
    ("tensorflow", "expected"),
    [
        ("1.3", ("1.3.1", "3.6", "0.4.5", "gcc-4.8", "x86-64", "8.0", "6", "nvcc")),
        ("1.15", ("1.15.5", "3.7", "0.26.1", "gcc-7.5", "sandybridge", "10.0", "7.4", "nvcc")),
        ("2.1", ("2.1.4", "3.7", "0.28.1", "gcc-7.5", "sandybridge", "10.1", "7.6", "nvcc")),
        ("2.15", ("2.15.1", "3.11", "6.1.0", "clang-16", "sandybridge", "12.2", "8.9", "clang")),
        ("2.21", ("2.21.0", "3.13", "7.7.0", "clang-18", "sandybridge", "12.5", "9.3", "clang")),
        ("2.22", ("2.22.1", "3.13", "7.7.0", "clang-18", "sandybridge", "12.5", "9.10.2", "clang")),
    ],
)
def test_defaults_are_the_tested_configuration_or_the_nearest_that_installs(tensorflow, expected):
    made = recipe(tensorflow, cuda=True)
    tools = (made.tensorflow, made.python, made.bazel, made.compiler, made.cpu)
    assert (*tools, made.cuda.version, made.cuda.cudnn, made.cuda.compiler) == expected


def test_defaults_suit_the_answers_that_are_given():
    assert recipe("2.10", cuda={"capabilities": "8.9"}).cuda.version == "11.8"
    on_12 = recipe("2.14", cuda={"version": "12.2"}).cuda
    assert (on_12.cudnn, on_12.capabilities[0]) == ("8.9", "5.0")
    assert recipe("2.18", compiler="gcc", cuda="12.2").compiler == "gcc-12"


def test_a_question_that_is_not_asked_says_why():
    assert catalog.questions("1.3")["numa"].why_not == "It arrived in 1.14."
    assert catalog.questions("2.1")["kafka"].why_not == "2.0 was the last release that had it."
    assert "macos-arm64" in catalog.questions("2.15", "macos-arm64")["mkl"].why_not


@pytest.mark.parametrize(
    ("keys", "mark"),
    [
        ({"source": "debian", "package": "tflite-runtime"}, "built"),
        ({"source": "debian"}, "rehearsed"),
        ({}, "documented"),
        ({"package": "tflite-runtime"}, "documented"),
        ({"source": {"folder": "/tree"}}, "documented"),
        ({"platform": "macos-arm64"}, "documented"),
    ],
)
def test_evidence_goes_no_further_than_what_the_suite_runs(keys, mark):
    assert lookup.evidence(recipe("2.14.1", **keys)).mark == mark


def test_no_preset_gets_a_warning():
    assert [name for name, preset in presets.presets().items() if levels(preset.recipe)] == []


def test_the_compiler_of_rtx_50_follows_the_release():
    on_20 = presets.find("rtx-50").recipe
    on_21 = changes.apply(on_20, {"tensorflow": "2.21"})
    assert (on_20.compiler, on_20.cuda.compiler) == ("clang-20", "clang")
    assert (on_21.compiler, on_21.cuda.compiler) == ("clang-18", "nvcc")
    assert (on_21.cuda.version, on_21.cuda.cudnn) == ("12.8.1", "9.8.0")
    assert not check(on_21).refusals


def test_a_change_of_release_keeps_choices_and_drops_questions_that_went():
    old = recipe("1.11", python="3.6", cpu="haswell", features={"jemalloc": True, "gcp": False})
    new = changes.apply(old, {"tensorflow": "1.15"})
    assert (new.python, new.cpu, new.bazel, new.compiler) == ("3.6", "haswell", "0.26.1", "gcc-7.5")
    assert new.features["gcp"] is False and "jemalloc" not in new.features


def test_the_first_pin_that_fits_a_release_and_its_cpu_stands():
    assert "numpy<1.17" in catalog.runtime_pins("1.14.0", "tensorflow", "3.6")
    assert catalog.runtime_pins("2.20.0", "tensorflow", "3.12", "x86-64") == ("numpy<2.4",)
    assert catalog.runtime_pins("2.20.0", "tensorflow", "3.12", "x86-64-v2") == ()
