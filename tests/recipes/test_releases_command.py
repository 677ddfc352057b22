"""`tfwizard releases`, with real pip and an index of our own."""

import json
import os

import pytest
from click.testing import CliRunner

from builds import catalog
from builds.core import versions
from tfwizard.cli import main

*_, EARLIER, NEWEST = catalog.releases()


def wheel(version, python, platform="manylinux_2_27_x86_64"):
    tag = f"cp{python.replace('.', '')}"
    return f"tensorflow-{version}-{tag}-{tag}-{platform}.whl"


def following(version, place):
    numbers = versions.numbers(version)
    return versions.first(".".join(map(str, (*numbers[:place], numbers[place] + 1))), 3)


@pytest.fixture
def releases(tmp_path, monkeypatch):
    """Runs the command on a machine whose pip.conf names an index with these files."""

    def run(files, *arguments):
        (project := tmp_path / "simple" / "tensorflow").mkdir(parents=True, exist_ok=True)
        (project / "index.html").write_text("".join(f'<a href="{f}">{f}</a>' for f in files))
        settings = f"[global]\nindex-url = {project.parent.as_uri()}\n"
        (tmp_path / "pip.conf").write_text(f"{settings}extra-index-url =\nfind-links =\n")
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        return CliRunner().invoke(main, ["releases", *arguments])

    return run


def test_it_names_a_new_patch_and_a_new_series_that_this_python_could_not_install(releases):
    patch, series = following(EARLIER.last, 2), following(NEWEST.last, 1)
    files = [
        wheel(NEWEST.last, NEWEST.pythons()[0]),
        wheel(patch, NEWEST.pythons()[0]),
        wheel(series, NEWEST.pythons()[-1], "manylinux_2_44_x86_64"),
    ]
    result = releases(files, "--json")
    assert result.exit_code == 1
    said = json.loads(result.stdout)
    assert said == {"catalog": NEWEST.last, "index": series, "missing": [patch, series]}


def test_a_candidate_or_a_repackaged_release_does_not_put_the_catalog_behind(releases):
    names = (NEWEST.last, f"{NEWEST.last}.post1", f"{following(NEWEST.last, 1)}rc0")
    result = releases([wheel(name, NEWEST.pythons()[0]) for name in names])
    assert result.exit_code == 0 and "has every release" in result.stdout


def test_an_index_without_tensorflow_is_an_error_and_not_an_answer(releases):
    result = releases([], "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "pip found no release" in result.stderr
