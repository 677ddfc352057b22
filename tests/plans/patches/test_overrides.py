"""The program that points a dependency at another archive, in each way that trees declare one."""

import ast
import hashlib
import subprocess
import sys

import pytest

from builds.core.errors import BadInput
from builds.plans import redirect
from builds.plans.planner import plan
from builds.recipes.facts import TreeFacts
from builds.recipes.resolve import resolve
from tests.fixtures.workspaces import WORKSPACE_1_15, Workspace
from tests.plans.routes.plans import write_tree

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


def test_a_name_that_the_tree_only_loads_from_can_be_overridden(tmp_path):
    names = redirect.declared_names(str(write_tree(tmp_path, WORKSPACE_1_15)))
    assert "io_bazel_rules_docker" in names and "bazel_tools" not in names


@pytest.fixture
def replacements(packed, tmp_path):
    archive = packed({"version": "replaced", "defs.bzl": "ORIGIN = 1", "BUILD": ""})
    (tmp_path / "new.tar.gz").write_bytes(archive)
    details = {"url": str(tmp_path / "new.tar.gz"), "sha256": hashlib.sha256(archive).hexdigest()}
    return [{"name": name, **details} for name in ("bazel_skylib", "io_bazel_rules_docker")]


@pytest.mark.full
def test_an_override_wins_over_a_dependency_that_declares_the_name_first(replacements, tmp_path):
    data = {"overrides": replacements, "cures": {"rules-docker-clone": False}}
    workspace = Workspace(tmp_path, WORKSPACE_1_15, tensorflow="1.15.5", **data).change()

    result = workspace.bazel("query", "@bazel_skylib//:version")  # from the first one's BUILD file

    assert result.returncode == 0, result.stdout
    for name in ("bazel_skylib", "io_bazel_rules_docker"):
        assert (workspace.output / "external" / name / "version").read_text() == "replaced"


@pytest.mark.full
def test_an_override_that_cannot_win_stops_the_build_and_says_why(replacements, tmp_path):
    deps = WORKSPACE_1_15["others/deps.bzl"].replace(
        "def closure_repositories():",
        "def closure_repositories():\n"
        '    native.local_repository(name = "io_bazel_rules_docker", path = "others")',
    )
    files = WORKSPACE_1_15 | {"others/deps.bzl": deps, "others/defs.bzl": "ORIGIN = 0"}
    workspace = Workspace(tmp_path, files, tensorflow="1.15.5", overrides=replacements).change()

    result = workspace.bazel("query", "@bazel_skylib//:version")

    assert result.returncode != 0
    assert "override of io_bazel_rules_docker cannot take effect" in result.stdout
    assert "an earlier local_repository rule" in result.stdout
