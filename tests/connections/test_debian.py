"""Debian's source arrives on any Linux: from apt's mirror, or else from the snapshot archive."""

import hashlib
import sys

import pytest

from builds.plans import debian
from builds.plans.steps import Fetch, Write
from builds.worker.fetching import apt, downloads, network
from builds.worker.run_context import RunContext
from builds.worker.running import sandbox
from builds.worker.source.files import Files
from tests.fixtures.offline import run_tfwizard
from tests.worker import island

MIRROR = "http://m.invalid/debian"
DEBIANS_KEY = "Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg\n"
UBUNTU = {
    "sources.list": "# Ubuntu's sources have moved to sources.list.d\n",
    "sources.list.d/ubuntu.sources": (
        "Types: deb\nURIs: http://m.invalid/ubuntu/\nSuites: noble noble-updates\n"
        "Components: main restricted universe multiverse\n"
        "Signed-By: /usr/share/keyrings/ubuntu-archive-keyring.gpg\n"
    ),
    "sources.list.d/chat.list": "deb https://vendor.invalid/chat/debian/ stable main\n",
}


def paragraph(address, suites="bookworm", more=DEBIANS_KEY):
    return f"Types: deb\nURIs: {address}\nSuites: {suites}\nComponents: main\n{more}"


CONFIGURATIONS = {
    "no apt": ({}, ""),
    "ubuntu": (UBUNTU, ""),
    "one line": ({"sources.list": f"deb\t{MIRROR}/ stable main # ours\n"}, MIRROR),
    "commented out": ({"sources.list": f"# deb {MIRROR} stable main\n"}, ""),
    "disabled": ({"sources.list.d/a.sources": paragraph(MIRROR, more="Enabled: no\n")}, ""),
    "a vendor's suite": ({"sources.list.d/a.list": f"deb {MIRROR} jessie main\n"}, ""),
    "a vendor's key": ({"sources.list": f"deb [signed-by=/a.gpg] {MIRROR} stable main\n"}, ""),
    "a vendor first": (
        {
            "sources.list.d/a.list": "deb http://vendor.invalid/debian/ bookworm main\n",
            "sources.list.d/debian.sources": paragraph(MIRROR),
        },
        MIRROR,
    ),
    "a company's folder": (
        {"sources.list.d/a.sources": paragraph("https://m.invalid/repository/apt-proxy/")},
        "https://m.invalid/repository/apt-proxy",
    ),
    "a cloud image": (
        {
            "sources.list.d/debian.sources": (
                paragraph("mirror+file:///etc/apt/mirrors/security.list", "bookworm-security")
                + "\n"
                + paragraph("mirror+file:///etc/apt/mirrors/debian.list", more="")
            ),
            "mirrors/security.list": f"{MIRROR}-security\n",
            "mirrors/debian.list": f"# http://old.invalid/debian\n{MIRROR}\tpriority:1\n",
        },
        MIRROR,
    ),
    "a missing list": ({"sources.list": "deb mirror+file:/etc/apt/gone stable main\n"}, ""),
}


@pytest.fixture
def with_apt(tmp_path, monkeypatch):
    """The start of a command that sees these files as /etc/apt."""
    monkeypatch.delenv("TFWIZARD_DEBIAN_MIRROR", raising=False)

    def prefix(files):
        (tmp_path / "apt").mkdir()
        for name, text in files.items():
            (tmp_path / "apt" / name).parent.mkdir(exist_ok=True)
            (tmp_path / "apt" / name).write_text(text)
        bubblewrap = str(sandbox.installed_bubblewrap(RunContext()))
        return [bubblewrap, "--dev-bind", "/", "/", "--bind", str(tmp_path / "apt"), "/etc/apt"]

    return prefix


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_a_worker_finds_only_debians_mirror_in_apt(tmp_path, monkeypatch, name):
    files, mirror = CONFIGURATIONS[name]
    monkeypatch.setattr(apt, "FOLDER", tmp_path)
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text.replace("/etc/apt", str(tmp_path)))
    assert (apt.debian_mirror() or "") == mirror


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_a_script_finds_the_same(scripts, with_apt, name):
    files, mirror = CONFIGURATIONS[name]
    scripts.interpreter = [*with_apt(files), *scripts.interpreter]
    result = scripts.run([Write(title="", stage="source", path="$OUT/a", content="$DEBIAN_MIRROR")])
    assert result.returncode == 0, result.said
    assert (scripts.out / "a").read_text() == mirror


@pytest.fixture
def snapshot(company):
    """Fills a stand-in for the archive, which names each real file by a SHA-1 that it works out."""
    for package in debian.packages().values():
        url = f"{network.debian_mirror()}/{package.path}"
        content = downloads.download(url, package.sha256, RunContext()).read_bytes()
        company.publish(f"file/{hashlib.sha1(content).hexdigest()}", content)


@pytest.mark.full
def test_lite_debian_gets_its_source_on_ubuntu_with_no_setting(
    snapshot, with_apt, company, tmp_path
):
    through = [*with_apt(UBUNTU), sys.executable, "-m", island.__name__]
    built = run_tfwizard(
        *("build", "lite-debian", "--until=source", "--out", tmp_path / "out"),
        offline=True,
        through=[*through, company.files, company.certificate],
        # The machine's proxy and authority are what make the stand-in answer to the real name.
        env={"all_proxy": island.SOCKS, "SSL_CERT_FILE": str(company.authority)},
        CACHE=tmp_path / "cache",
        DOWNLOADS="",
        SANDBOX="off",  # this network has no registry to install bubblewrap from
    )
    assert built.returncode == 0, built.said
    assert built.said.count("SERVED on 8443: /file/") == len(debian.packages())
    assert "invalid" not in built.said


def test_confined_to_registries_ubuntu_is_told_what_to_set(with_apt, tmp_path):
    options = {"offline": True, "through": with_apt(UBUNTU), "CACHE": tmp_path, "SANDBOX": "off"}
    refused = run_tfwizard("build", "lite-debian", "--out", tmp_path, **options)
    assert refused.returncode and "TFWIZARD_DEBIAN_MIRROR" in refused.said
    assert "Fetching" not in refused.said


@pytest.fixture(params=["gone", "another file", "no mirror"])
def lost_file(request, company, packed):
    """A step whose file only the fallback has, and the address of the mirror."""
    web, content = company.web(), packed({"top/name": "kept"})
    company.publish("archive/kept", content)
    web.redirects["/file/abc"] = "/archive/kept"
    if request.param == "another file":
        company.publish("pool/a.tar.gz", b"<html>Please sign in</html>")
    step = Fetch(
        title="Fetch it",
        stage="source",
        url="$DEBIAN_MIRROR/pool/a.tar.gz",
        fallback_url=f"{web.url}/file/abc",
        sha256=hashlib.sha256(content).hexdigest(),
        into="$SRC",
    )
    return step, "" if request.param == "no mirror" else web.url


def fetch(step, mirror, folder):
    Files({"SRC": str(folder), "DEBIAN_MIRROR": mirror}, {}, RunContext()).fetch(step)


def test_a_worker_falls_back(lost_file, new_machine, tmp_path):
    fetch(*lost_file, tmp_path / "src")
    assert (tmp_path / "src/name").read_text() == "kept"


def test_a_script_falls_back(lost_file, scripts, with_apt):
    step, mirror = lost_file
    scripts.interpreter = [*with_apt(UBUNTU), *scripts.interpreter]
    result = scripts.run([step], TFWIZARD_DEBIAN_MIRROR=mirror)
    assert result.returncode == 0, result.said
    assert (scripts.src / "name").read_text() == "kept"


def test_a_busy_archive_is_worth_another_try_and_both_faults_are_named(
    company, new_machine, tmp_path
):
    web = company.web()
    web.errors["/file/abc"] = 429
    details = {"url": "$DEBIAN_MIRROR/a", "fallback_url": f"{web.url}/file/abc", "sha256": "0" * 64}
    with pytest.raises(downloads.DownloadFailed, match=r"404.*429") as failure:
        fetch(Fetch(title="", stage="source", into="$SRC", **details), web.url, tmp_path / "src")
    assert failure.value.transient
