"""conda, pip, npm and git reach a company's copy of a registry, however it is guarded."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from builds.worker.fetching import downloads, git
from builds.worker.run_context import RunContext
from builds.worker.tools import conda, npm, pypi

pytestmark = pytest.mark.usefixtures("new_machine")


@pytest.fixture
def channel(company):
    """A channel with one package, at /channel."""
    record = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    record["sha256"] = hashlib.sha256(b"archive").hexdigest()
    index = {"info": {"subdir": "noarch"}, "packages": {"tool-1-0.tar.bz2": record}}
    company.publish("channel/noarch/repodata.json", json.dumps(index).encode())
    company.publish("channel/noarch/tool-1-0.tar.bz2", b"archive")


@pytest.fixture
def index(company, packed, monkeypatch):
    """A Python index with one package, at /simple."""
    files = {"METADATA": "Metadata-Version: 2.1\nName: tool\nVersion: 1\n", "RECORD": ""}
    files["WHEEL"] = "Wheel-Version: 1.0\n"
    wheel = packed({f"tool-1.dist-info/{name}": text for name, text in files.items()}, "zip")
    company.publish("simple/tool/tool-1-py3-none-any.whl", wheel)
    monkeypatch.setenv("PIP_RETRIES", "1")


def from_conda():
    [archive] = conda.fetch(conda.solve(["tool"], RunContext()), RunContext())
    assert Path(archive).read_bytes() == b"archive"


def from_pip(monkeypatch, address):
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.setenv(name, f"{address}/simple")
    [package] = pypi.locked(
        pypi.wheelhouse(lambda: Path(sys.executable), "3", ["tool"], RunContext())
    )
    assert package.name == "tool"


def holds_the_password(cache):
    return [file for file in cache.glob("locks/*/*") if "cret" in file.read_text()]


@pytest.mark.parametrize("setting", ["MIRRORS", "CONDA_CHANNEL"])
def test_a_conda_mirror_gets_its_password_and_no_lock_keeps_it(
    company, channel, monkeypatch, new_machine, setting
):
    mirror = company.web(password=True).url_with_password
    monkeypatch.setenv("TFWIZARD_CONDA_CHANNEL", f"{mirror}/channel")
    if setting == "MIRRORS":
        original = company.web().url
        monkeypatch.setenv("TFWIZARD_CONDA_CHANNEL", f"{original}/origin/channel")
        monkeypatch.setenv("TFWIZARD_MIRRORS", f"{original}/origin/={mirror}/")
    from_conda()
    assert not holds_the_password(new_machine)


def test_a_wrong_password_is_neither_shown_nor_tried_again(company, channel, monkeypatch):
    mirror = company.web(password=True).url.replace("://", "://team:mistyped@")
    monkeypatch.setenv("TFWIZARD_CONDA_CHANNEL", f"{mirror}/channel")
    with pytest.raises(downloads.DownloadFailed, match="401") as failure:
        from_conda()
    assert not failure.value.transient
    assert "mistyped" not in str(failure.value)


def test_an_npm_registry_gets_its_password_for_files_too(company, monkeypatch, new_machine):
    web = company.web(password=True)
    dist = {"tarball": f"{web.url}/tool.tgz", "shasum": hashlib.sha1(b"archive").hexdigest()}
    company.publish("tool", json.dumps({"versions": {"1": {"dist": dist}}}).encode())
    company.publish("tool.tgz", b"archive")
    monkeypatch.setenv("TFWIZARD_NPM_REGISTRY", web.url_with_password)
    assert npm.fetch("tool@1", RunContext())[0].read_bytes() == b"archive"
    assert not holds_the_password(new_machine)


@pytest.fixture
def through_socks(company, monkeypatch):
    """The address of a TLS server that only a SOCKS proxy can find."""
    socks = company.socks(password=True)
    monkeypatch.setenv("all_proxy", socks.url_with_password.replace("http", "socks5"))
    monkeypatch.setenv("no_proxy", "[::1],fd00::/8")
    monkeypatch.setenv("TFWIZARD_CA_BUNDLE", str(company.authority))
    return f"https://src.invalid:{company.web(tls=True).port}"


def test_conda_goes_through_socks(channel, through_socks, monkeypatch):
    monkeypatch.setenv("TFWIZARD_CONDA_CHANNEL", f"{through_socks}/channel")
    from_conda()


def test_pip_goes_through_socks(index, through_socks, monkeypatch):
    from_pip(monkeypatch, through_socks)


def test_git_goes_through_socks_and_ignores_the_callers_repository(
    company, through_socks, monkeypatch, tmp_path
):
    def run(*words):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *who, *words], cwd=company.files, text=True)

    for words in ("init -q", "commit -q --allow-empty -m one", "tag v1", "update-server-info"):
        run(*words.split())
    commit = run("rev-parse", "HEAD").strip()
    monkeypatch.setenv("TFWIZARD_MIRRORS", f"https://origin.invalid/={through_socks}/")
    assert git._resolve("https://origin.invalid/.git", "v1", RunContext()) == commit
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "callers.git"))
    assert git.checkout(company.files.as_uri(), "v1", RunContext())[1] == f"git:{commit}"
    assert not (tmp_path / "callers.git").exists()


@pytest.fixture
def in_the_systems_store(company, monkeypatch, tmp_path):
    """The address of a TLS server whose root is in OpenSSL's folder, and in no bundle."""
    (tmp_path / "certs").mkdir()
    (tmp_path / "certs/company.pem").write_bytes(company.authority.read_bytes())
    subprocess.run(["openssl", "rehash", tmp_path / "certs"], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "certs"))
    return company.web(tls=True).url


def test_conda_trusts_the_systems_store(channel, in_the_systems_store, monkeypatch):
    monkeypatch.setenv("TFWIZARD_CONDA_CHANNEL", f"{in_the_systems_store}/channel")
    from_conda()


def test_an_old_pip_trusts_the_systems_store(index, in_the_systems_store, monkeypatch):
    monkeypatch.setenv("PIP_USE_DEPRECATED", "legacy-certs")  # as every pip before 24.2
    from_pip(monkeypatch, in_the_systems_store)


def test_an_index_that_nobody_trusts_is_named_as_such(company, index, monkeypatch):
    with pytest.raises(downloads.DownloadFailed) as failure:
        from_pip(monkeypatch, company.web(tls=True).url)
    assert (failure.value.code, failure.value.transient) == ("tls-certificate", False)
