"""Real Bazels on a company's network, which is a namespace with only loopback."""

import hashlib
import re
import shlex
import sys

import pytest

from builds.diagnosis import diagnose
from tests.fixtures.offline import run_tfwizard
from tests.worker import island

TOOLCHAINS = pytest.mark.toolchains
FULL = pytest.mark.full


@pytest.fixture
def configure(tiny_tree, company, tmp_path):
    """Runs `commands` where the tree's configure runs, with that version of Bazel."""

    def run(bazel, commands, env=None, **settings):
        tiny_tree.hook("configure", commands)
        recipe = tiny_tree.recipe_file(bazel=bazel)
        arguments = ("build", recipe, "--out", tmp_path / "out", "--force")
        tools = run_tfwizard(*arguments, "--until=toolchain")  # the island has no registry
        assert tools.returncode == 0, tools.said
        through = (sys.executable, "-m", island.__name__, company.files, company.certificate)
        details = {"offline": True, "through": through, "env": env, "DOWNLOADS": "any"}
        return run_tfwizard(*arguments, "--until=configure", **details, **settings)

    return run


def in_a_workspace(files, commands):
    """In a workspace of its own, under the tree's options, which any Bazel can load."""
    writes = [f"echo {shlex.quote(text)} >{name}" for name, text in files.items()]
    options = "grep -v -e try-import -e '^build:' ../.bazelrc >.bazelrc"
    return f"(mkdir -p small && cd small && {options} && {' && '.join(writes)} && {commands})"


@pytest.fixture
def download(company, tmp_path):
    """Commands that have Bazel download a file which no cache holds."""
    company.publish("file", content := str(tmp_path).encode())
    arguments = f'"file", "{hashlib.sha256(content).hexdigest()}"'

    def commands(address):
        rule = f'def _get(ctx):\n  ctx.download("{address}/file", {arguments})\n  ctx.file("BUILD")'
        files = {"get.bzl": f"{rule}\nget = repository_rule(_get)", "BUILD": ""}
        files["WORKSPACE"] = 'load("//:get.bzl", "get")\nget(name = "got")'
        return in_a_workspace(files, "bazel --batch query @got//:BUILD")

    return commands


def bazels(first, *others):
    cases = [pytest.param(first, marks=FULL), *(pytest.param(v, marks=TOOLCHAINS) for v in others)]
    return pytest.mark.parametrize("bazel", cases)


@bazels("2.0.0", "0.24.1", "4.2.2", "6.5.0")
def test_bazel_trusts_the_private_authority_behind_a_socks_proxy(
    configure, download, company, bazel
):
    env = {"all_proxy": island.SOCKS, "no_proxy": "[::1],fd00::/8"}
    commands = download(island.MIRROR.replace("localhost", "src.invalid"))
    built = configure(bazel, commands, env, CA_BUNDLE=company.authority)
    assert built.returncode == 0, built.said
    assert "SERVED on 8443: /file" in built.said


@TOOLCHAINS
@pytest.mark.parametrize("bazel", ["2.0.0", "6.5.0"])
def test_bazel_trusts_the_systems_store(configure, download, company, bazel):
    built = configure(bazel, download(island.MIRROR), {"SSL_CERT_FILE": str(company.authority)})
    assert built.returncode == 0, built.said
    assert "SERVED on 8443: /file" in built.said


@TOOLCHAINS
@pytest.mark.parametrize("bazel", ["2.0.0", "6.5.0"])
def test_an_unknown_authority_is_explained_with_the_setting(configure, download, tmp_path, bazel):
    built = configure(bazel, download(island.MIRROR))
    assert built.returncode == 1, built.said
    assert "A download failed. Retry" not in built.said
    (tmp_path / "log").write_bytes(built.stdout)
    with (tmp_path / "log").open("rb") as log:
        assert "TFWIZARD_CA_BUNDLE" in diagnose(log)[0].fix


@bazels("6.5.0", "5.4.1", "7.4.1")
def test_a_mirrors_password_reaches_it_and_not_the_log(configure, download, bazel):
    commands = download("http://src.invalid")
    if bazel == "7.4.1":  # as the .bazelrc of its releases does
        commands = commands.replace(" query ", " query --noenable_bzlmod ")
    missing = commands.replace("/file", "/missing").replace("small", "other")
    mirror = f"http://src.invalid/={island.GUARDED}/"
    built = configure(bazel, f"{missing} || true; {commands}", MIRRORS=mirror)
    assert built.returncode == 0, built.said
    assert "404" in built.said and "cret" not in built.said
    assert "***" not in built.said  # it never was in an address


@TOOLCHAINS
def test_bazel_4_is_not_sent_to_a_mirror_that_would_refuse_it(configure, download):
    commands = download("http://src.invalid") + " || true"
    built = configure("4.2.2", commands, MIRRORS=f"http://src.invalid/={island.GUARDED}/")
    assert "Bazel 4 sends a mirror no password" in built.said
    assert "401 Unauthorized" not in built.said and "cret" not in built.said


@TOOLCHAINS
@pytest.mark.parametrize("bazel", ["2.0.0", "4.2.2", "5.4.1", "6.5.0"])
def test_a_build_of_own_code_resumes_from_disk_and_uploads_nothing(configure, tmp_path, bazel):
    files = {"BUILD": f'genrule(name = "a", outs = ["a.txt"], cmd = "echo {tmp_path} >$@")'}
    files["WORKSPACE"] = "\n".join(
        f'local_repository(name = "{name}", path = "rules")' for name in ("rules_cc", "rules_java")
    )
    empty = "def {0}(**attrs):\n  pass\n".format
    files["rules/WORKSPACE"] = files["rules/cc/BUILD"] = ""
    files["rules/cc/defs.bzl"] = "".join(map(empty, ("cc_toolchain", "cc_toolchain_suite")))
    commands = in_a_workspace(files, "bazel build :a && bazel clean && bazel build :a")
    commands = commands.replace("cd small", "cd small && mkdir -p rules/cc")
    built = configure(bazel, commands, REMOTE_CACHE=island.PROXY.replace("//", "//me:pw@"))
    assert built.returncode == 0, built.said
    assert re.search(r"process(es)?: 1 (disk|remote) cache hit", built.said), built.said
    assert "PUT" not in built.said
