"""A release, a cure, a product or a target is one file, added here to a copy of the source."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

import builds
import tfwizard


@pytest.fixture
def data(tmp_path):
    for package in (builds, tfwizard):
        shutil.copytree(Path(package.__file__).parent, tmp_path / package.__name__)
    return tmp_path / "builds/catalog/data"


@pytest.fixture
def run(tmp_path):
    def command(name, *options, **recipe):
        (tmp_path / "recipe.toml").write_text(tomli_w.dumps(recipe))
        argv = [sys.executable, "-m", "tfwizard", name, "recipe.toml", *options]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert done.stdout, done.stderr
        return done.stdout

    return command


def test_a_release(data, run):
    row = {"last": "9.0.1", "bazel": "7.6.1", "sha256": {"9.0.1": "ab" * 32}}
    (data / "releases/9.0.toml").write_text(tomli_w.dumps(row))
    plan = run("plan", "--format=sh", tensorflow="9.0")
    assert "v9.0.1.tar.gz" in plan and "ab" * 32 in plan and "Bazel 7.6.1" in plan


def test_a_cure(data, run):
    failure = {
        "field": "compiler",
        "problem": "{release} fails.",
        "source": "this test",
        "when": [{"releases": "2.15"}],
        "cure": {"title": "Define a name", "bazel_flags": ["--copt=-DCURED"]},
    }
    (data / "failures/new.toml").write_text(tomli_w.dumps({"new-failure": failure}))
    assert "--copt=-DCURED" in run("plan", "--format=sh", tensorflow="2.15")
    findings = json.loads(run("check", "--json", tensorflow="2.15"))["findings"]
    assert [one["cured"] for one in findings if one["code"] == "new-failure"] == [True]


def test_a_product(data, run):
    product = {
        "family": "lite",
        "format": "wheel",
        "smoke_test": "lite",
        "target": "//tensorflow/other:module",
        "checked_folder": "other",
        "script": {"path": "other/package.sh", "output": "other/dist"},
        "packages": {"other-runtime": {"help": "Another wheel.", "aliases": ["other"]}},
    }
    (data / "products/other.toml").write_text(tomli_w.dumps(product))
    plan = run("plan", "--format=sh", tensorflow="2.15", package="other")
    assert "//tensorflow/other:module" in plan and "other/package.sh" in plan


def test_a_target(data, run):
    target = {
        "label": "A board",
        "system": "linux",
        "arch": "aarch64",
        "cpu": "armv8.2-a",
        "configs": ["board"],
        "conda": "linux-aarch64",
        "built_on": ["linux-aarch64"],
    }
    with (data / "platforms.toml").open("a") as file:
        file.write("\n" + tomli_w.dumps({"board": target}))
    plan = run("plan", "--format=sh", tensorflow="2.15", platform="board")
    assert "--config=board" in plan and "-march=armv8.2-a" in plan
    assert "sysroot_linux-aarch64" in plan
