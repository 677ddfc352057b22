import pytest

from builds import catalog
from builds.catalog import release_table
from builds.core import versions
from builds.recipes import changes, lookup, presets
from builds.recipes.checks import check
from builds.recipes.resolve import resolve
from tests.recipes.judging import levels, recipe

SERIES = [*(f"1.{minor}" for minor in range(16)), *(f"2.{minor}" for minor in range(23))]


def offered_in(feature, **options):
    return [one for one in SERIES if catalog.questions(one, **options)[feature].is_offered]


def test_the_catalog_has_every_release():
    assert [release.series for release in catalog.releases()] == SERIES


def test_every_tested_configuration_is_fine_with_each_of_its_pythons():
    rows = catalog.tested_configurations()
    assert len(rows) == 181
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


@pytest.mark.parametrize(
    ("feature", "span"),
    [
        ("mkl", "1.2+"),
        ("jemalloc", "1.0-1.11"),
        ("xla", "1.0+"),
        ("tensorrt", "1.6-2.17"),
        ("nccl", "1.13+"),
        ("rocm", "1.12+"),
        ("opencl", "1.0-2.3"),
        ("gcp", "1.0-1.11, 1.13+"),
        ("hdfs", "1.0-1.11, 1.13-2.5"),
        ("s3", "1.4-1.11, 1.13-2.5"),
        ("kafka", "1.6-1.11, 1.13-2.0"),
        ("ignite", "1.12-2.0"),
        ("verbs", "1.2-2.0"),
        ("gdr", "1.4-2.0"),
        ("ngraph", "1.11-2.4"),
        ("mpi", "1.3-2.0"),
        ("monolithic", "1.4+"),
        ("numa", "1.14+"),
    ],
)
def test_a_question_is_asked_where_the_release_has_it(feature, span):
    assert offered_in(feature, cuda=True) == [one for one in SERIES if versions.within(one, span)]


def test_a_question_that_is_not_asked_says_why():
    assert catalog.questions("1.3")["numa"].why_not == "It arrived in 1.14."
    assert catalog.questions("2.1")["kafka"].why_not == "2.0 was the last release that had it."
    assert "macos-arm64" in catalog.questions("2.15", "macos-arm64")["mkl"].why_not


@pytest.mark.parametrize(
    ("tensorflow", "python", "cpu", "pins"),
    [
        ("1.14.0", "3.6", "", {"numpy<1.17", "protobuf<3.20", "gast==0.2.2", "h5py<3"}),
        ("1.15.5", "3.7", "", {"numpy<1.19", "protobuf<3.20", "h5py<3"}),
        ("2.15.1", "3.11", "x86-64", {"numpy<2"}),
        ("2.20.0", "3.12", "x86-64", {"numpy<2.4"}),
        ("2.20.0", "3.12", "x86-64-v2", set()),
    ],
)
def test_pins_that_a_wheel_needs_today(tensorflow, python, cpu, pins):
    assert set(catalog.runtime_pins(tensorflow, "tensorflow", python, cpu)) == pins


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


def test_only_one_release_is_more_than_documented():
    marks = {one: catalog.release_evidence(one).mark for one in SERIES}
    assert {one: mark for one, mark in marks.items() if mark != "documented"} == {
        "2.14": "rehearsed"
    }


def test_presets_warn_only_of_what_a_person_has_to_do():
    assert {name: levels(preset.recipe) for name, preset in presets.presets().items()} == {
        "lite-debian": {},
        "no-avx": {},
        "rtx-50": {},
        "jetson-tx2": {},
        "windows-cmake": {},
        "ios": {},
        "cpu-cxx17": {},
        "gpu-1.3": {},
    }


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


def test_a_new_release_does_not_inherit_what_stood_in_for_a_tested_row(monkeypatch):
    rows = release_table.table("releases")
    monkeypatch.setattr(release_table, "table", lambda name: rows | {"2.99": {"last": "2.99.0"}})
    added = release_table.releases.__wrapped__()[-1]
    assert (added.declared_pythons, added.declared_cudnn) == ("", None)
