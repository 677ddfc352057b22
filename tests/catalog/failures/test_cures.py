"""How a cure is switched, stored and applied."""

import json

import pytest
from click.testing import CliRunner

from builds.core.errors import BuildFailure
from builds.plans.planner import plan
from builds.recipes import changes, files
from builds.recipes.checks import check
from builds.recipes.recipe import Recipe
from builds.recipes.resolve import InvalidRecipe
from tests.plans.routes.plans import edited
from tests.recipes.judging import levels, recipe, worker
from tfwizard.commands.check import command

CURE = "gcc13-cstdint"
NEEDS_IT = {"tensorflow": "2.14", "compiler": "gcc-13"}
PATCH = {"name": "a.diff", "diff": "--- a/a.cc\n+++ b/a.cc\n@@ -1 +1 @@\n-a\n+b\n"}


def only_this_cure(planned):
    steps = tuple(step for step in planned.steps if "<cstdint>" in step.title)
    return planned.model_copy(update={"steps": steps})


def test_check_marks_a_cured_failure_and_calls_the_recipe_fine(tmp_path):
    (file := tmp_path / "a.json").write_text(json.dumps(NEEDS_IT | {"python": "3.11"}))
    said = json.loads(CliRunner().invoke(command, [str(file), "--json"]).stdout)
    [found] = (one for one in said["findings"] if one["code"] == "missing-cstdint")
    assert (found["cured"], found["cure"], said["recipe"]["cures"][CURE]) == (True, CURE, True)
    assert f"cures.{CURE} = false" in CliRunner().invoke(command, [str(file)]).stdout
    assert check(recipe("2.16")).verdict == "fine" and check(recipe("2.16")).cured


def test_without_its_cure_a_failure_is_refused_unless_the_user_may_have_mended_it():
    off = NEEDS_IT | {"cures": {CURE: False}}
    assert levels(recipe(**off))["missing-cstdint"] == "refuse"
    assert levels(recipe(**off, patches=[PATCH]))["missing-cstdint"] == "warn"


@pytest.mark.parametrize(
    "line", [f"cures.{CURE} = false", "[cures]\nGCC13_cstdint = 'no'", f'cures = {{"{CURE}" = 0}}']
)
def test_a_switch_is_read_as_people_type_it_and_survives_a_file(line):
    read = files.parse_recipe(f'tensorflow = "2.14"\ncompiler = "gcc-13"\n{line}\n'.encode())
    assert read.cures[CURE] is False
    assert files.parse_recipe(files.to_toml(read).encode()) == read
    assert changes.apply(read, {"python": "3.10"}).cures[CURE] is False


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cures": {"gcc13-stdint": False}}, f"Did you mean {CURE}"),
        ({"cures": {CURE: "perhaps"}}, "neither true nor false"),
        ({"cures": {"python": "3.10"}}, "move it above the tables"),
        ({"cures": {CURE: False}, "fixes": [CURE]}, "also named in fixes"),
    ],
)
def test_a_bad_switch_is_named(keys, message):
    with pytest.raises(InvalidRecipe, match=message):
        recipe(**NEEDS_IT, **keys)


def test_a_switch_that_no_longer_matters_is_no_part_of_the_identity():
    assert recipe("2.14", compiler="gcc-12", cures={CURE: False}) == recipe(
        "2.14", compiler="gcc-12"
    )


def test_a_recipe_stored_before_a_cure_was_known_gets_it_and_is_another_build():
    today = recipe(**NEEDS_IT)
    stored = Recipe.model_validate({k: v for k, v in today.as_data().items() if k != "cures"})
    assert stored.digest != today.digest
    assert plan(stored) == plan(today)
    assert changes.minimal_data(stored) == changes.minimal_data(today)


def test_the_workers_own_compiler_decides():
    own = recipe("2.14", compiler="system")
    assert CURE not in plan(own, worker(system_compiler="gcc-12.2")).recipe.cures
    assert plan(own, worker(system_compiler="gcc-13.2")).recipe.cures[CURE]
    off = changes.apply(own, {f"cures.{CURE}": False})
    assert not only_this_cure(plan(off, worker(system_compiler="gcc-13.2"))).steps


def test_a_script_for_an_unknown_compiler_gets_the_edits_but_not_the_flags():
    cures = plan(recipe("2.14", compiler="system")).recipe.cures
    assert CURE in cures and "upb-offsetof" not in cures


def test_an_edit_must_apply_to_upstreams_source_but_gives_way_in_a_fork(tmp_path):
    fork = {"source": {"folder": "/fork"}}
    assert edited(only_this_cure(plan(recipe(**NEEDS_IT, **fork))), tmp_path, {}) == {}
    for insisting in ({}, fork | {"fixes": [CURE]}):
        with pytest.raises(BuildFailure, match="is not in this source"):
            edited(only_this_cure(plan(recipe(**NEEDS_IT, **insisting))), tmp_path, {})


@pytest.mark.parametrize(
    ("cure", "option", "reported", "other"),
    [
        ("lld-version-script", "--linkopt=-Wl,--undefined-version", "2.15", "2.16"),
        ("llvm-layering-check", "--features=-layering_check", "2.12", "2.16"),
    ],
)
def test_an_option_that_is_also_a_precaution_is_given_once_and_obeys_its_switch(
    cure, option, reported, other
):
    def most_uses(release, **keys):
        steps = plan(recipe(release, compiler="clang-17", **keys)).steps
        return max(step.model_dump_json().count(option) for step in steps)

    assert (most_uses(reported), most_uses(other)) == (1, 1)
    assert most_uses(reported, cures={cure: False}) == 0
