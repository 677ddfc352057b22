import hashlib
import http.server
import io
import subprocess
import tarfile
import threading

import pytest

from builds.core.errors import BadInput, BuildFailure
from builds.plans import debian
from builds.recipes.files import load_recipe
from builds.worker.fetching import archives
from builds.worker.run_context import RunContext
from builds.worker.running import commands


def archive_source(url, content):
    return {"archive": url, "sha256": hashlib.sha256(content).hexdigest()}


@pytest.fixture
def tarball(tiny_tree, tmp_path):
    tiny_tree.hook("configure", f": {tmp_path}")  # no earlier test has cached it
    return tiny_tree.pack(tmp_path / "tiny.tar.gz").read_bytes()


@pytest.fixture
def failing_server(tarball):
    """Answers with each of `statuses` in turn, and then with the tarball."""
    statuses = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(statuses.pop(0) if statuses else 200)
            self.end_headers()
            self.wfile.write(tarball)

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/tiny.tar.gz", statuses
        server.shutdown()


@pytest.mark.parametrize(
    ("statuses", "code", "retries"),
    [([503, 502], "", 2), ([503] * 4, "download-failed", 3), ([404], "download-failed", 0)],
)
def test_a_passing_fault_is_retried_a_few_times(
    build, tiny_tree, tarball, failing_server, monkeypatch, statuses, code, retries
):
    monkeypatch.setattr(commands, "DOWNLOAD_PAUSES", (0, 0, 0))
    url, pending = failing_server
    pending += statuses
    built = build(tiny_tree.recipe(source=archive_source(url, tarball)), until="source")
    assert (built.outcome.code, len(built.of_type("recovered"))) == (code, retries)


def test_a_wrong_checksum_names_both(build, tiny_tree, tarball, failing_server):
    source = archive_source(failing_server[0], b"another")
    built = build(tiny_tree.recipe(source=source), until="source")
    assert built.outcome.code == "checksum-mismatch"
    assert source["sha256"] in built.outcome.message
    assert hashlib.sha256(tarball).hexdigest() in built.outcome.message


def test_another_host_is_asked_only_through_a_mirror(
    build, tiny_tree, tarball, failing_server, monkeypatch
):
    recipe = tiny_tree.recipe(source=archive_source("https://src.invalid/tiny.tar.gz", tarball))
    assert build(recipe, until="source").outcome.code == "refused"
    assert build(recipe, until="source", overruled=True).outcome.code == "download-not-allowed"
    mirror = failing_server[0].removesuffix("tiny.tar.gz")
    monkeypatch.setenv("TFWIZARD_MIRRORS", f"https://src.invalid/={mirror}")
    assert build(recipe, until="source").outcome.state == "succeeded"


def test_a_git_ref_resolves_to_its_commit(build, tiny_tree):
    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *who, *arguments], cwd=tiny_tree.folder, text=True)

    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "-m", "First")
    git("tag", "-a", "v1", "-m", "A tag that is an object of its own")
    tagged = git("rev-parse", "HEAD").strip()
    git("commit", "--quiet", "--allow-empty", "-m", "Second")
    url = tiny_tree.folder.as_uri()
    built = build(tiny_tree.recipe(source={"git": url, "ref": "v1"}), until="source")
    assert built.of_type("planned")[-1].source == f"git:{tagged}"
    unknown = build(tiny_tree.recipe(source={"git": url, "ref": "v2"}), until="source")
    assert unknown.outcome.code == "unknown-git-ref"


def test_a_folder_that_is_no_tree_says_what_it_holds(build, tiny_tree):
    inner = {"folder": str(tiny_tree.folder / "hooks")}
    built = build(tiny_tree.recipe(source=inner), until="source")
    assert built.outcome.code == "not-tensorflow"
    assert "compile.sh" in built.outcome.message


def link_outside():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, "../../outside"
        tar.addfile(link)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda pack: pack({"../outside": "x"}), "leads outside"),
        (lambda pack: pack({"/outside": "x"}), "leads outside"),
        (lambda pack: pack({"a/../../outside": "x"}, "zip"), "leads outside"),
        (lambda pack: link_outside(), "outside the destination"),
        (lambda pack: pack({"big": "0" * 2_000_000}), "TFWIZARD_MAX_UNPACKED_MB"),
        (lambda pack: pack({"big": "0" * 2_000_000}, "zip"), "TFWIZARD_MAX_UNPACKED_MB"),
        (lambda pack: pack({"a": "x" * 100_000}, "xz")[:-60], "cannot be unpacked"),
        (lambda pack: b"<html>Please sign in to the proxy</html>", "no tar or zip"),
    ],
)
def test_a_bad_archive_is_refused_with_its_cause(tmp_path, packed, monkeypatch, make, cause):
    monkeypatch.setenv("TFWIZARD_MAX_UNPACKED_MB", "1")
    (tmp_path / "archive").write_bytes(make(packed))
    (tmp_path / "to").mkdir()
    with pytest.raises(BuildFailure, match=cause):
        archives.unpack(tmp_path / "archive", tmp_path / "to", RunContext())
    assert not (tmp_path / "outside").exists()


def test_a_vanished_debian_pin_says_how_to_replace_it(build, served_folder, monkeypatch):
    monkeypatch.setenv("TFWIZARD_DEBIAN_MIRROR", served_folder[1])
    monkeypatch.setenv("TFWIZARD_DEBIAN_PINS", f"tensorflow=pool/gone.tar.xz#{'0' * 64}")
    built = build(load_recipe("lite-debian"), until="source")
    assert "pool/gone.tar.xz: the server answered 404" in built.outcome.message
    assert "TFWIZARD_DEBIAN_PINS=tensorflow=PATH#SHA256" in built.outcome.remedy
    monkeypatch.setenv("TFWIZARD_DEBIAN_PINS", "tensorflw=pool/x#1")
    with pytest.raises(BadInput, match="NAME=PATH#SHA256"):
        debian.packages()
