"""The program that points a dependency at another archive, in each way that trees declare one."""

import ast
import hashlib
import subprocess
import sys

import pytest

from builds.errors import BadInput
from builds.plans import redirect
from builds.plans.planner import plan
from builds.recipes.facts import TreeFacts
from builds.recipes.resolve import resolve

NEIGHBOUR = 'tf_http_archive(name = "other", urls = ["kept"], sha256 = "kept")\n'
DECLARATIONS = {
    "1.0": 'native.new_http_archive(\n name = "eigen_archive",\n url = "old",\n sha256 = "0",\n'
    ' strip_prefix = "old",\n build_file = str(Label("//:eigen.BUILD")),\n)\n',
    "1.14": 'tf_http_archive(\n name = "eigen_archive",  # a comment, with (marks\n'
    ' build_file = clean_dep("//:eigen.BUILD"),\n urls = [\n  "a",\n  # "old",\n  "b",\n ]\n)\n',
    "2.15": "tf_http_archive(\n name = 'eigen_archive', build_file = '//:eigen.BUILD',\n"
    ' sha256 = SUM, strip_prefix = "eigen-{c}".format(c = COMMIT),\n'
    ' urls = tf_mirror_urls("https://old/{c},)".format(c = COMMIT)),\n)\n',
}


@pytest.fixture
def run(tmp_path):
    def run(declaration, archive, name="eigen_archive", prefix="top"):
        (tmp_path / "workspace.bzl").write_text(NEIGHBOUR + declaration + NEIGHBOUR)
        (tmp_path / "an archive").write_bytes(archive)
        argv = [sys.executable, redirect.__file__, tmp_path, name, tmp_path / "an archive", prefix]
        return subprocess.run(argv, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("era", "kind", "suffix"),
    [("1.0", "gz", ".tar.gz"), ("1.14", "zip", ".zip"), ("2.15", "xz", ".tar.xz")],
)
def test_only_address_checksum_and_prefix_change(run, packed, tmp_path, era, kind, suffix):
    archive = packed({"top/a.h": ""}, kind)

    assert run(DECLARATIONS[era], archive).returncode == 0

    text = (tmp_path / "workspace.bzl").read_text()
    assert text.startswith(NEIGHBOUR) and text.endswith(NEIGHBOUR)
    call = {each.arg: each.value for each in ast.parse(text).body[1].value.keywords}
    url = (tmp_path / f"an archive{suffix}").as_uri()
    assert "eigen.BUILD" in ast.unparse(call.pop("build_file"))
    assert {key: ast.literal_eval(value) for key, value in call.items()} == {
        "name": "eigen_archive",
        "sha256": hashlib.sha256(archive).hexdigest(),
        "strip_prefix": "top",
        **({"url": url} if era == "1.0" else {"urls": [url, url]}),
    }


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"name": "eigen"}, "no archive named eigen. Did you mean eigen_archive?"),
        ({"prefix": "to"}, "nothing under 'to'"),
        ({"archive": b"<html>Not found</html>"}, "not a tar or zip archive"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, packed, tmp_path, mistake, message):
    result = run(DECLARATIONS["2.15"], **{"archive": packed({"top/a.h": ""})} | mistake)
    assert result.returncode == 1
    assert message in result.stderr and "Traceback" not in result.stderr
    assert DECLARATIONS["2.15"] in (tmp_path / "workspace.bzl").read_text()


def test_a_worker_refuses_an_unknown_name_before_installing_anything():
    recipe = resolve({"tensorflow": "2.15", "overrides": [{"name": "eigen", "sha256": "a" * 64}]})
    with pytest.raises(BadInput, match="Did you mean eigen_archive"):
        plan(recipe, tree=TreeFacts(repositories=frozenset({"eigen_archive"})))
