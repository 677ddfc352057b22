"""`tfwizard plan`, and what other programs make of the scripts that it prints."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from builds.plans.export import render
from builds.plans.planner import plan
from builds.recipes import files, presets
from builds.recipes.resolve import resolve
from tfwizard.cli import main

SAMPLES = Path(__file__).with_name("samples")
AWKWARD = {
    "tensorflow": "2.15",
    "source": {"folder": "/srv/my tree/$HOME"},
    "compiler_flags": ['-DTEXT="it\'s $(id) `id` \\ ~ \u201cquoted\u201d"'],
    "patches": [{"name": "a'b.diff", "diff": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-END\n+\x1b[1m$x\n"}],
    "overrides": [{"name": "eigen_archive", "sha256": "a" * 64}],
}
GRAPH = {"name": "model.pb", "sha256": "b" * 64}
OTHERS = {
    "awkward": AWKWARD,
    "macos": {"tensorflow": "2.18", "platform": "macos-arm64"},
    "windows": {"tensorflow": "2.18", "platform": "windows-x86_64"},
    "ios-graph": {"tensorflow": "1.12", "platform": "ios", "graph": GRAPH},
}
PARSE = (SAMPLES / "parse.ps1").read_text()


def tfwizard_plan(*arguments):
    return CliRunner().invoke(main, ["plan", *map(str, arguments)], catch_exceptions=False)


def write_scripts(folder, form):
    recipes = {name: preset.recipe for name, preset in presets.presets().items()}
    recipes |= {name: resolve(data) for name, data in OTHERS.items()}
    for name, recipe in recipes.items():
        (folder / name).write_bytes(render(plan(recipe), form).encode())
    return [folder / name for name in recipes]


@pytest.fixture
def awkward_file(tmp_path):
    (file := tmp_path / "recipe.json").write_text(json.dumps(AWKWARD))
    return file


@pytest.mark.parametrize("name", presets.presets())
def test_json_holds_the_recipe_and_its_steps(name):
    result = tfwizard_plan(name, "--json")

    printed = json.loads(result.stdout)
    assert resolve(printed["recipe"]) == presets.find(name).recipe
    assert all(step["title"] for step in printed["steps"])
    runs = [step for step in printed["steps"] if step["type"] == "run"]
    assert runs and all(step["argv"] and step["env"]["PATH"] for step in runs)


def test_the_plain_form_shows_commands_jobs_and_notes():
    assert "--jobs=6 " in tfwizard_plan("cpu-cxx17").stdout
    assert "--jobs=2 " in tfwizard_plan("cpu-cxx17", "--jobs", 2).stdout
    assert "Note: Link the whole archive" in tfwizard_plan("ios").stdout


def test_toml_gives_the_same_recipe_back(awkward_file):
    printed = tfwizard_plan(awkward_file, "--format", "TOML").stdout_bytes
    assert tomllib.loads(printed.decode())["bazel"] == "6.1.0"
    assert files.parse_recipe(printed) == resolve(AWKWARD)


def test_with_json_a_script_is_one_of_its_keys(awkward_file):
    script = tfwizard_plan(awkward_file, "--format", "sh").stdout
    both = tfwizard_plan(awkward_file, "--format", "sh", "--json").stdout
    assert json.loads(both)["script"] == script


def test_findings_and_files_to_bring_are_told_beside_the_script(tmp_path):
    (tmp_path / "eigen.tgz").write_text("")
    (file := tmp_path / "recipe.toml").write_text(
        'tensorflow = "2.15"\npython = "2.7"\n'
        '[[overrides]]\nname = "eigen_archive"\nfile = "eigen.tgz"\n'
    )

    result = tfwizard_plan(file, "--format", "sh")

    assert result.exit_code == 0
    assert result.stdout.startswith("#!/usr/bin/env bash\n")
    assert "Known not to work: " in result.stderr
    assert "eigen.tgz beside the script, as e3b0c442" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ios", "--format", "dockerfile"], "--format sh"),
        (["lite-debain"], "lite-debian"),
        (["ios", "--format", "batch"], "powershell"),
        (["ios", "--jobs", "0"], "--jobs"),
    ],
)
def test_bad_input_exits_2(arguments, message):
    result = tfwizard_plan(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("name", "image", "package"),
    [
        ("lite-debian", "debian:12", "build-essential"),
        ("gpu-1.3", "ubuntu:16.04", "g++-4.8"),
        ("jetson-tx2", "ubuntu:16.04", "openjdk-8-jdk-headless"),
    ],
)
def test_a_dockerfile_runs_the_shell_script_on_a_matching_image(name, image, package):
    text = tfwizard_plan(name, "--format", "dockerfile").stdout

    assert f"\nARG BASE_IMAGE={image}\n" in text
    assert package in text.partition("apt-get install")[2].partition("\n\n")[0]
    embedded = re.search(r"(?ms)^COPY <<'(\w+)' /build/build\.sh\n(.*?)^\1$", text)
    assert embedded[2] == tfwizard_plan(name, "--format", "sh").stdout
    stages = re.findall(r"(?m)^RUN .*bash /build/build\.sh --from (\w+)", text)
    assert f"\nSTAGES=({' '.join(stages)})\n" in text


@pytest.mark.parametrize(
    ("tensorflow", "image"),
    [("2.12", "nvidia/cuda:11.8.0-"), ("2.15", "ubuntu:"), ("2.19", "ubuntu:")],
)
def test_a_dockerfile_starts_from_nvidias_image_only_for_its_toolkit(tensorflow, image):
    recipe = resolve({"tensorflow": tensorflow, "cuda": {"capabilities": ["8.6"]}})
    assert f"\nARG BASE_IMAGE={image}" in render(plan(recipe), "dockerfile")


def test_a_dockerfile_for_a_deleted_image_says_so_in_its_first_command(tmp_path):
    text = tfwizard_plan("gpu-1.3", "--format", "dockerfile").stdout
    first = re.search(r"(?m)^RUN (.*)", text)[1].replace("/usr/local/cuda/bin", str(tmp_path))
    result = subprocess.run(json.loads(first), capture_output=True, text=True)
    assert result.returncode == 1
    assert "CUDA 8.0" in result.stderr and "--build-arg BASE_IMAGE" in result.stderr


def test_a_dockerfile_has_an_old_compiler_where_the_plan_calls_it():
    text = render(plan(resolve({"tensorflow": "1.8", "compiler": "gcc-5.4"})), "dockerfile")
    assert "CC=/usr/bin/gcc-5.4\n" in text
    assert " g++-5 " in text and "ln -s gcc-5 /usr/bin/gcc-5.4\n" in text


@pytest.mark.full
def test_shell_scripts_pass_shellcheck(tmp_path):
    from builds.worker.tools import conda

    shellcheck = conda.program("shellcheck", "shellcheck")
    argv = [shellcheck, "--norc", *write_scripts(tmp_path, "sh")]
    result = subprocess.run(argv, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.full
def test_powershell_parses_its_scripts(tmp_path, pwsh):
    scripts = write_scripts(tmp_path, "powershell")
    (broken := tmp_path / "broken").write_text("'unfinished")
    (tmp_path / "parse.ps1").write_text(PARSE)

    said = subprocess.check_output([*pwsh, tmp_path / "parse.ps1", *scripts, broken], text=True)

    *lines, last = said.splitlines()
    assert lines == [f"{script.name} 0" for script in scripts]
    assert last.startswith("broken 1")
    assert all(script.read_bytes().isascii() for script in scripts)
