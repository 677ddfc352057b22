import hashlib
import shutil
import sys

import pytest
import trustme

from builds.core.errors import BadInput
from builds.recipes.files import load_recipe
from builds.worker.offline import bundled, bundles
from builds.worker.run_context import RunContext
from tests.fixtures.offline import run_tfwizard
from tests.fixtures.trees import compiled_in
from tests.worker import island


@pytest.fixture
def small_bundle(tmp_path):
    (tmp_path / "entry").mkdir()
    (tmp_path / "entry/file").write_text("the genuine content")
    out = tmp_path / "bundle.tar"
    folders = {"downloads/abc": tmp_path / "entry"}
    bundles.write(out, load_recipe("lite-debian"), folders, ["https://src.invalid/a"], RunContext())
    return out


def test_an_imported_bundle_fills_the_cache_and_may_be_imported_again(small_bundle, empty_cache):
    for _ in range(2):
        bundles.load(small_bundle, RunContext())
    assert (empty_cache / "downloads/abc/file").read_text() == "the genuine content"
    assert bundled.addresses() == ["https://src.invalid/a"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"the genuine", b"the altered", "downloads/abc does not match its checksum"),
        (b'{\n "format": 1', b'{\n "format": 9', "made by a newer tfwizard"),
        (b'"downloads/abc"', b'"../../../../a"', "no readable manifest.json"),
        (b'"machine": "linux', b'"machine": "other', "holds tools for other"),
    ],
)
def test_a_bad_bundle_leaves_the_cache_as_it_was(small_bundle, empty_cache, old, new, cause):
    assert old in small_bundle.read_bytes()
    small_bundle.write_bytes(small_bundle.read_bytes().replace(old, new))
    with pytest.raises(BadInput, match=cause):
        bundles.load(small_bundle, RunContext())
    assert not list(empty_cache.iterdir())


def test_a_file_that_is_no_bundle_exits_2(tmp_path):
    (tmp_path / "notes.txt").write_text("not a bundle")
    result = run_tfwizard("import-bundle", tmp_path / "notes.txt")
    assert (result.returncode, "Traceback" in result.said) == (2, False)


@pytest.fixture
def on_the_island(tmp_path, served_folder):
    """Arguments of run_tfwizard for a company network, in which Bazel may download."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "key")
    through = (sys.executable, "-m", island.__name__, served_folder[0], tmp_path / "key")
    return {
        "offline": True,
        "through": through,
        "DOWNLOADS": "any",
        "CA_BUNDLE": tmp_path / "authority.pem",
    }


@pytest.fixture
def eigen(served_folder, packed, tmp_path):
    """The checksum of a served archive that no earlier test has cached."""
    content = packed({"eigen_version.h": f'#define EIGEN_VERSION "mirrored" // {tmp_path}\n'})
    (served_folder[0] / "eigen.tar.gz").write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def install_tools(tiny_tree, tmp_path):
    """The island has no registry."""
    tools = run_tfwizard("build", tiny_tree.recipe_file(), "--out", tmp_path, "--until=toolchain")
    assert tools.returncode == 0, tools.said


@pytest.mark.full
def test_a_bundle_made_through_a_private_mirror_builds_with_no_network(
    tiny_tree, eigen, served_folder, on_the_island, tmp_path
):
    # Leaves the registries' files in the cache, as the island has none.
    warm = run_tfwizard("mirror", tiny_tree.recipe_file(), "--out", tmp_path / "bundle.tar")
    assert warm.returncode == 0, warm.said
    tiny_tree.download_eigen_from("https://src.invalid/eigen.tar.gz", eigen)
    source = tiny_tree.pack(served_folder[0] / "tiny.tar.gz").read_bytes()
    recipe = tiny_tree.recipe_file(
        source={
            "archive": "https://src.invalid/tiny.tar.gz",
            "sha256": hashlib.sha256(source).hexdigest(),
        }
    )
    mirrors = f"https://src.invalid/={island.MIRROR}/"
    made = run_tfwizard(
        "mirror", recipe, "--out", tmp_path / "bundle.tar", MIRRORS=mirrors, **on_the_island
    )
    assert made.returncode == 0, made.said
    assert "SERVED on 8443: /tiny.tar.gz" in made.said  # our own download
    assert "SERVED on 8443: /eigen.tar.gz" in made.said  # Bazel's

    elsewhere = {"offline": True, "DATA": tmp_path / "data", "CACHE": tmp_path / "data/cache"}
    assert run_tfwizard("import-bundle", tmp_path / "bundle.tar", **elsewhere).returncode == 0
    built = run_tfwizard("build", recipe, "--out", tmp_path / "out", **elsewhere)
    assert built.returncode == 0, built.said
    assert "(Verified)" in built.said
    [wheel] = (tmp_path / "out").iterdir()
    assert compiled_in(wheel, tmp_path / "wheel")["eigen"] == "mirrored"
    shutil.rmtree(tmp_path / "data")


@pytest.mark.full
def test_we_and_bazel_download_through_a_proxy(
    tiny_tree, eigen, served_folder, on_the_island, tmp_path
):
    install_tools(tiny_tree, tmp_path)
    tiny_tree.download_eigen_from("http://src.invalid/eigen.tar.gz", eigen)
    source = tiny_tree.pack(served_folder[0] / "tiny.tar.gz").read_bytes()
    recipe = tiny_tree.recipe_file(
        source={
            "archive": "http://src.invalid/tiny.tar.gz",
            "sha256": hashlib.sha256(source).hexdigest(),
        }
    )
    env = {"http_proxy": island.PROXY}
    built = run_tfwizard(
        "build", recipe, "--out", tmp_path, "--until=compile", env=env, **on_the_island
    )
    assert built.returncode == 0, built.said
    for name in ("tiny", "eigen"):
        assert f"SERVED on 8080: http://src.invalid/{name}.tar.gz" in built.said
