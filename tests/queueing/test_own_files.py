"""Folders and uploads that a recipe may name."""

import hashlib

import pytest

from builds.core.errors import BadInput
from builds.queueing import uploads
from builds.recipes import source_roots
from builds.recipes.recipe import Recipe
from tests.fixtures.history import RECIPE

SHA256 = "0" * 64


def with_source(source, **keys):
    return Recipe.model_validate(RECIPE | {"source": source} | keys)


@pytest.mark.parametrize(
    "source",
    [
        {"folder": "/srv/trees-too/tf"},
        {"folder": "/srv/trees/../private"},
        {"folder": "srv/trees/tf"},
        {"git": "/home/someone/tf", "ref": "main"},
        {"git": "file:///srv/trees/%2e%2e/private", "ref": "main"},
        {"archive": "FILE:///home/someone/tf.tar", "sha256": SHA256},
    ],
)
def test_a_local_source_outside_the_roots_is_refused(source, monkeypatch):
    monkeypatch.setenv("TFWIZARD_SOURCE_ROOTS", "/srv/trees")
    with pytest.raises(BadInput, match="Allowed: /srv/trees"):
        source_roots.require_allowed(with_source(source))


def test_an_override_is_held_to_the_roots_too():
    override = {"name": "eigen_archive", "sha256": SHA256, "url": "file:///home/someone/eigen.tar"}
    recipe = with_source({"git": "git@example.org:team/tf", "ref": "main"}, overrides=[override])
    assert source_roots.outside(recipe, ["/srv"]) == ["/home/someone/eigen.tar"]
    assert source_roots.outside(recipe, ["/home"]) == []


def test_a_windows_workers_roots_are_read_as_windows_paths():
    recipe = with_source({"folder": r"c:\Trees\tf"}, platform="windows-x86_64")
    assert source_roots.outside(recipe, ["C:/trees"]) == []
    assert source_roots.outside(recipe, ["D:/trees"]) == [r"c:\Trees\tf"]


def test_a_worker_follows_links_and_keeps_its_data_out(tmp_path, own_data, monkeypatch):
    monkeypatch.setenv("TFWIZARD_SOURCE_ROOTS", str(tmp_path))
    (tmp_path / "link").symlink_to(tmp_path.parent)
    source_roots.require_allowed_here(with_source({"folder": str(tmp_path / "tree")}))
    for folder in (tmp_path / "link", tmp_path, own_data / "uploads"):
        with pytest.raises(BadInput) as refusal:
            source_roots.require_allowed_here(with_source({"folder": str(folder)}))
        assert refusal.value.code == "source-not-allowed"


def test_a_folder_goes_only_to_a_worker_that_allows_it(join, submit, monkeypatch):
    monkeypatch.setenv("TFWIZARD_SOURCE_ROOTS", "/srv/trees")
    worker = join()
    build = submit({"source": {"folder": "/srv/trees/tf"}})
    assert worker.claim(build.pk).status_code == 409
    worker.announce(source_roots=["/srv"])
    assert worker.claim(build.pk).status_code == 200


def test_an_upload_is_kept_under_its_checksum(own_data):
    upload = uploads.store(r"C:\Users\me\graph.pb", [b"gra", b"ph"])
    assert (upload.name, upload.sha256) == ("graph.pb", hashlib.sha256(b"graph").hexdigest())
    assert uploads.path(upload.sha256).read_bytes() == b"graph"


def test_an_upload_that_is_endless_or_broken_off_leaves_nothing(own_data, monkeypatch):
    def broken_off():
        yield b"half"
        raise ConnectionResetError

    monkeypatch.setenv("TFWIZARD_UPLOAD_LIMIT_MB", "1")
    with pytest.raises(BadInput, match="limit of 1 MB"):
        uploads.store("endless", iter(lambda: bytes(2**16), None))
    with pytest.raises(ConnectionResetError):
        uploads.store("half", broken_off())
    assert not list(uploads.folder().iterdir())


def test_a_recipe_that_names_a_missing_upload_is_refused(own_data, submit):
    with pytest.raises(BadInput, match="no upload with the checksum of eigen_archive"):
        submit({"overrides": [{"name": "eigen_archive", "sha256": SHA256}]})
