"""What releases 1.0 to 2.9 download, and what a bundle of them can hold."""

import subprocess
from pathlib import Path

import pytest

from builds.core.errors import BadInput
from builds.recipes.resolve import resolve
from builds.worker.offline.collecting import collect
from tests.fixtures.offline import run_tfwizard
from tests.fixtures.trees import TinyTree
from tests.fixtures.workspaces import WORKSPACE_1_15, Workspace
from tests.plans.routes.plans import edited, plan_of, write_tree

pytestmark = pytest.mark.unit

SAMPLES = Path(__file__).with_name("samples")
BAZEL_MIRROR = "https://mirror.bazel.build/"
TENSORFLOW_MIRROR = "https://storage.googleapis.com/mirror.tensorflow.org/"
PROTOBUF = "github.com/google/protobuf/archive/0b059a3d8a8f8aa40dde7bea55edca4ec5dfea66.tar.gz"
ICU = "github.com/unicode-org/icu/archive/release-62-1.tar.gz"
LICENCE = "docs.python.org/2.7/_sources/license.rst.txt"
OLD_PROTOBUF = "6d43b9d223ce09e5d4ce8b0060cb8a7513577a35a64c7e3dad10f0703bf3ad93"
OLD_ICU = "e15ffd84606323cbad5515bf9ecdf8061cc3bf80fb883b9e6aa162e485aa9761"
OLD_LICENCE = "7ca8f169368827781684f7f20876d17b4415bbc5cb28baa4ca4652f0dda05e9f"
# What people have reported each address to serve. The others answer 404.
SERVED = {
    f"https://{PROTOBUF}": "e5fdeee6b28cf6c38d61243adff06628baa434a22b5ebb7432d2a7fbabbdb13d",
    BAZEL_MIRROR + PROTOBUF: OLD_PROTOBUF,
    f"https://{ICU}": "86b85fbf1b251d7a658de86ce5a0c8f34151027cc60b01e1b76f167379acf181",
    TENSORFLOW_MIRROR + ICU: OLD_ICU,
    f"https://{LICENCE}": "629431b6e4f268457ec1c1a9c9032506e3b720312e22cc8f679f76c2decacad2",
    TENSORFLOW_MIRROR + LICENCE: "e76cacdf0bdd265ff074ccca03671c33126f597f39d0ed97bc3e5673d9170cf6",
}


def listed(urls):
    return "[\n" + "".join(f'        "{url}",\n' for url in urls) + "    ]"


def archive(sha256, *urls):
    return f'archive(\n    sha256 = "{sha256}",\n    urls = {listed(urls)},\n)\n'


def licence(*urls):
    return f'files(sha256_urls = {{\n    "{OLD_LICENCE}": {listed(urls)},\n}})\n'


def downloads(declarations):
    """A Bazel of that age takes the first address that answers, and fails on a wrong checksum."""
    results = []

    def download(sha256, urls):
        results.append(next(SERVED[url] for url in urls if url in SERVED) == sha256)

    rules = {"archive": download, "files": lambda sha256_urls: download(*sha256_urls.popitem())}
    exec(declarations, rules)  # this much Starlark is Python
    return all(results)


@pytest.mark.parametrize(
    ("release", "file", "text"),
    [
        (
            "1.3.0",
            "tensorflow/workspace.bzl",
            archive(OLD_PROTOBUF, f"https://{PROTOBUF}", BAZEL_MIRROR + PROTOBUF) * 3,
        ),
        (
            "1.12",
            "third_party/icu/workspace.bzl",
            archive(OLD_ICU, BAZEL_MIRROR + ICU, f"https://{ICU}"),
        ),
        ("1.13", "tensorflow/workspace.bzl", licence(BAZEL_MIRROR + LICENCE, f"https://{LICENCE}")),
    ],
    ids=["protobuf", "icu", "licence"],
)
def test_a_download_that_has_changed_matches_its_checksum_again(tmp_path, release, file, text):
    assert not downloads(text)
    assert downloads(edited(plan_of(tensorflow=release), tmp_path, {file: text})[file])


def test_a_tree_that_takes_icu_from_tensorflows_mirror_keeps_its_checksum(tmp_path):
    file = "third_party/icu/workspace.bzl"
    text = archive(OLD_ICU, TENSORFLOW_MIRROR + ICU, f"https://{ICU}")
    assert downloads(edited(plan_of(tensorflow="1.13"), tmp_path, {file: text})[file])


@pytest.mark.full
def test_rules_docker_comes_as_an_archive_and_not_through_git(tmp_path):
    workspace = Workspace(tmp_path, WORKSPACE_1_15, tensorflow="1.15.5").change()

    result = workspace.bazel("query", "//:all")  # there is no network, so it names what it wanted

    assert "rules_docker/archive/251f6a68b4" in result.stdout
    assert "/nowhere" not in result.stdout


def test_from_2_5_rules_docker_is_declared_before_bazel_toolchains_looks(tmp_path):
    file = "tensorflow/workspace0.bzl"
    text = "def workspace():\n    bazel_toolchains_repositories()\n\nworkspace()\n"
    calls = []
    rules = {
        "http_archive": lambda name, sha256, **_: calls.append(name),
        "bazel_toolchains_repositories": lambda: calls.append("bazel_toolchains"),
    }
    exec(edited(plan_of(tensorflow="2.8"), tmp_path, {file: text})[file], rules)
    assert calls == ["io_bazel_rules_docker", "bazel_toolchains"]


@pytest.mark.parametrize(("release", "advised"), [("1.3", False), ("1.5.0", False), ("1.6", True)])
def test_mirror_advises_a_newer_bazel_only_where_one_works(tmp_path, release, advised):
    with pytest.raises(BadInput) as refusal:
        collect(resolve({"tensorflow": release}), tmp_path / "bundle", None, print)
    assert ("Choose Bazel" in refusal.value.remedy) == advised


CLONED = (SAMPLES / "cloned.WORKSPACE").read_text()
UNPINNED = (SAMPLES / "unpinned.WORKSPACE").read_text()


@pytest.mark.parametrize(
    ("release", "declarations", "named"),
    [
        pytest.param("1.15.5", CLONED + UNPINNED, ["cloned", "unpinned"], marks=pytest.mark.full),
        pytest.param("2.20.0", CLONED, ["cloned"], marks=pytest.mark.toolchains),
    ],
    ids=["bazel-0.26", "bazel-7"],
)
def test_mirror_names_what_it_could_not_collect(packed, tmp_path, release, declarations, named):
    tiny_tree = TinyTree(tmp_path / "tiny", release)
    files = {"BUILD": "", "WORKSPACE": "", "defs.bzl": "VALUE = 1\n"}
    (tiny_tree.folder / "a.tar.gz").write_bytes(packed(files))
    git = ["git", "-C", write_tree(tmp_path / "origin", files), "-c", "user.name=A"]
    for command in ("init -b main", "add .", "-c user.email=a@example.org commit -m A"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    subprocess.run([*git, "clone", "-q", "--bare", ".", tiny_tree.folder / "origin"], check=True)
    with (tiny_tree.folder / "WORKSPACE").open("a") as workspace:
        workspace.write(declarations)

    result = run_tfwizard(
        "mirror", tiny_tree.recipe_file(compiler="system"), "--out", tmp_path / "bundle.tar"
    )

    assert result.returncode == 0, result.said
    (tmp_path / "bundle.tar").unlink()
    lacking = [line for line in result.said.splitlines() if "The bundle lacks" in line]
    for text, line in zip(["the source folder", "the compiler", *named], lacking, strict=True):
        assert f"lacks {text}" in line
