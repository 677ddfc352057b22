"""The index's formats, and who may fetch what."""

import hashlib
from datetime import datetime
from urllib.parse import unquote

import pytest

from builds.accounts import tokens
from builds.artifacts import publication, store
from builds.models import SiteSettings

pytestmark = pytest.mark.unit

JSON = "application/vnd.pypi.simple.v1+json"
PROJECT = "/v/avx2/simple/tensorflow/"


def body(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content)


def test_json_describes_the_file_and_its_metadata_truly(viewer_client, stored_wheel):
    wheel = stored_wheel()
    response = viewer_client.get(PROJECT, headers={"Accept": f"text/html;q=0.1, {JSON}"})
    assert (response["Content-Type"], "Accept" in response["Vary"]) == (JSON, True)
    page = response.json()
    assert (page["meta"], page["versions"]) == ({"api-version": "1.1"}, [wheel.version])
    (file,) = page["files"]
    content = body(viewer_client.get(file["url"]))
    metadata = body(viewer_client.get(f"{file['url']}.metadata"))
    assert file["hashes"] == {"sha256": hashlib.sha256(content).hexdigest()}
    assert file["core-metadata"] == {"sha256": hashlib.sha256(metadata).hexdigest()}
    assert f"Version: {wheel.version}\n".encode() in metadata
    assert file["size"] == len(content) and unquote(file["url"]).endswith(file["filename"])
    assert file["upload-time"].endswith("Z")
    assert datetime.fromisoformat(file["upload-time"]) == wheel.created_at
    assert "dist-info-metadata" not in file


def test_html_is_the_default_and_keeps_text_as_text(viewer_client, stored_wheel):
    wheel = stored_wheel()
    publication.set_yanked(wheel, True, '"><script>', by=wheel.build.owner)
    response = viewer_client.get(PROJECT, headers={"Accept": "*/*"})
    assert response["Content-Type"].startswith("text/html")
    for part in (
        f'#sha256={wheel.sha256}"',
        f'data-core-metadata="sha256={wheel.metadata_sha256}"',
        'data-requires-python="&gt;=2.7,&lt;4"',
        'data-yanked="&quot;&gt;&lt;script&gt;"',
        f">{wheel.filename}</a>",
    ):
        assert part in response.text


def test_a_variant_lists_only_its_own_published_wheels(viewer_client, stored_wheel):
    avx2, avx512 = stored_wheel(), stored_wheel(cpu="x86-64-v4")
    stored_wheel("failed"), stored_wheel("failed", package="tensorflow-cpu")

    def get(path):
        return viewer_client.get(path, headers={"Accept": JSON})

    def names(path):
        return [file["filename"] for file in get(path).json()["files"]]

    assert names(PROJECT) == [avx2.filename]
    assert names("/simple/tensorflow/")[:2] == [avx2.filename, avx512.filename]
    assert get("/v/avx2/simple/").json()["projects"] == [{"name": "tensorflow"}]
    for absent in ("/simple/numpy/", "/simple/tensorflow-cpu/", "/v/sse2/simple/"):
        assert get(absent).status_code == 404
    assert get("/v/avx2/simple/TF_.Nightly/")["Location"] == "/v/avx2/simple/tf-nightly/"
    assert get(PROJECT.rstrip("/"))["Location"] == PROJECT


def test_a_page_is_unchanged_until_its_wheels_change(viewer_client, stored_wheel):
    wheel = stored_wheel()
    for change in (
        lambda: publication.set_yanked(wheel, True, by=wheel.build.owner),
        stored_wheel,
        lambda: store.remove(wheel),
    ):
        known = {"If-None-Match": viewer_client.get(PROJECT)["ETag"]}
        assert viewer_client.get(PROJECT, headers=known).status_code == 304
        change()
        assert viewer_client.get(PROJECT, headers=known).status_code == 200


def test_an_unpublished_wheel_needs_more_than_a_download_token(client, viewer, stored_wheel):
    good, bad = stored_wheel(), stored_wheel("failed")

    def statuses(scope=None):
        secret = scope and tokens.issue(viewer, "test", scope)[1]
        headers = {"Authorization": f"Bearer {secret}"} if scope else {}
        return [client.get(each.download_url, headers=headers).status_code for each in (good, bad)]

    assert statuses() == [401, 401]
    assert statuses("pip") == [200, 404]
    assert statuses("read") == [200, 200]
    SiteSettings(pk=1, anonymous_downloads=True).save()
    assert statuses() == [200, 404]


@pytest.mark.parametrize("path", ["/files/{pk}/other.whl", "/files/{pk}/METADATA", "/files/0/x"])
def test_a_file_has_one_address(viewer_client, stored_wheel, path):
    assert viewer_client.get(path.format(pk=stored_wheel().pk)).status_code == 404
