"""Rebuild exactly, through the real service."""

import subprocess

import pytest

from tests.fixtures.trees import KERNELS, compiled_in


@pytest.mark.full
def test_an_exact_rebuild_has_the_old_source_though_its_branch_has_moved(
    service, tiny_tree, tmp_path
):
    def git(*words):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *author, *words], cwd=tiny_tree.folder, check=True)

    def wheel_of(response):
        assert response.status_code == 201, response.text
        service.wait(pk := response.json()["id"])
        (file,) = api.get(f"/api/v1/builds/{pk}").json()["files"]
        (wheel := tmp_path / file["filename"]).write_bytes(api.get(file["url"]).content)
        provenance = api.get(f"/api/v1/wheels/{file['id']}/provenance").json()
        return file["id"], compiled_in(wheel, tmp_path / f"wheel-{pk}"), provenance

    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message=First")
    recipe = tiny_tree.data(source={"git": str(tiny_tree.folder), "ref": "main"})
    with service.client() as api:
        wheel, first, origin = wheel_of(api.post("/api/v1/builds", json={"recipe": recipe}))
        tiny_tree.replace(KERNELS, "greeting=hello", "greeting=hello-again")
        git("commit", "--quiet", "--all", "--message=Second")
        _, again, same_origin = wheel_of(api.post(f"/api/v1/wheels/{wheel}/rebuild"))

    assert again == first and first["greeting"] == "hello"
    for part in ("source", "toolchain", "recipe"):
        assert same_origin[part] == origin[part]
    versions = {each["file"]["name"].split("-")[1] for each in (origin, same_origin)}
    assert len(versions) == 1
