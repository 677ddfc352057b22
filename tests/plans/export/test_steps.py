"""Each type of step does in a script what it does on a worker."""

import hashlib
import json
import os
import subprocess
import sys

import pytest

from builds.plans.steps import Edit, Fetch, Install, Run, Write
from builds.plans.tools import bazel, cuda

PRINT_ENVIRONMENT = "import json, os; print(json.dumps(dict(os.environ)))"


def fetch(url, into="$SRC", **details):
    return Fetch(title="Fetch it", stage="source", url=url, into=into, **details)


def write(path, content, stage="source", **details):
    return Write(title="Write it", stage=stage, path=path, content=content, **details)


def run(*argv, stage="source", **details):
    return Run(title="Run it", stage=stage, argv=argv, **details)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_an_optional_edit_is_made_where_it_can_be_and_skipped_elsewhere(scripts):
    def edit(**details):
        usual = {"file": "a", "pattern": "old", "replacement": "new"}
        return Edit(title="Edit it", stage="source", optional=True, **usual | details)

    misses = [edit(file="b"), edit(anchor="absent"), edit(pattern="absent")]
    result = scripts.run([write("$SRC/a", "old old"), *misses, edit()])

    assert result.returncode == 0, result.said
    assert result.said.count("Skipped, as ") == 3
    assert (scripts.src / "a").read_text() == "new old"


def test_each_kind_of_source_is_fetched(scripts, served_folder, packed, tmp_path):
    folder, address = served_folder
    steps = []
    for kind in ("gz", "xz", "bz2", "zip"):
        (folder / kind).write_bytes(data := packed({"top/inner/name": kind}, kind))
        steps.append(fetch(f"{address}/{kind}", f"$WORK/{kind}", sha256=sha256(data)))
    (folder / "tool").write_text("#!/bin/sh\n")
    (folder / "tool.sha256").write_text(f"{sha256((folder / 'tool').read_bytes())}  tool\n")
    (tree := tmp_path / "tree").mkdir()
    (tree / ".hidden").write_text("committed")
    git = ["git", "-C", tree, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in ("init -q", "add .", "commit -qm one", "tag v1"):
        subprocess.run([*git, *words.split()], check=True)
    (tree / ".hidden").write_text("changed")
    (tree / ".tf_configure.bazelrc").write_text("stale")
    published = {"sha256_url": f"{address}/tool.sha256", "executable": True}
    steps += [
        fetch(f"{address}/gz", "$WORK/deep", strip_prefix="top/inner"),
        fetch(f"{address}/gz", "$WORK/whole", strip_prefix=""),
        fetch(f"{address}/tool", "$WORK/bin/tool", kind="file", **published),
        fetch(str(tree), "$WORK/git", kind="git", ref="v1"),
        fetch(str(tree), kind="folder"),
    ]

    result = scripts.run(steps)

    assert result.returncode == 0, result.said
    for kind in ("gz", "xz", "bz2", "zip"):
        assert (scripts.work / kind / "inner/name").read_text() == kind
    assert (scripts.work / "deep/name").is_file()
    assert (scripts.work / "whole/top/inner/name").is_file()
    assert os.access(scripts.work / "bin/tool", os.X_OK)
    assert (scripts.work / "git/.hidden").read_text() == "committed"
    assert (scripts.src / ".hidden").read_text() == "changed"
    assert not (scripts.src / ".tf_configure.bazelrc").exists()


def test_a_debian_package_is_unpacked_from_the_named_mirror(bash_scripts, served_folder, packed):
    folder, address = served_folder
    members = {"debian-binary": b"2.0\n", "control.tar.gz": b"odd"}
    members["data.tar.xz"] = packed({"usr/include/a.h": "header"}, "xz")
    package = b"!<arch>\n"
    for name, data in members.items():
        package += f"{name:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
    (folder / "a.deb").write_bytes(package)

    step = fetch("$DEBIAN_MIRROR/a.deb", sha256=sha256(package), strip_prefix="")
    result = bash_scripts.run([step], TFWIZARD_DEBIAN_MIRROR=f"{address}/")

    assert result.returncode == 0, result.said
    assert (bash_scripts.src / "usr/include/a.h").read_text() == "header"


def test_a_wrong_checksum_stops_the_script(scripts, served_folder, packed):
    folder, address = served_folder
    (folder / "a.tgz").write_bytes(packed({"a": ""}))
    steps = [
        fetch(f"{address}/a.tgz", sha256="0" * 64, remedy="Look at the pin."),
        write("$OUT/later", ""),
    ]

    result = scripts.run(steps)

    assert result.returncode == 1
    assert f"but {'0' * 64} was expected" in result.said
    assert "Failed: Fetch it. Look at the pin." in result.said
    assert not (scripts.out / "later").exists()


def test_a_second_run_starts_clean_but_downloads_and_installs_nothing(
    scripts, served_folder, packed
):
    folder, address = served_folder
    (folder / "a.tgz").write_bytes(packed({"top/notes": "fetched\n"}))
    setup = (
        fetch(f"{address}/a.tgz", "$TOOLS/kit/share"),
        write("$TOOLS/kit/count", "1", append=True),
    )
    steps = [
        fetch(f"{address}/a.tgz"),
        write("$SRC/notes", "added\n", append=True),
        write("$WORK/notes", "added\n", append=True),
        Install(title="Install it", stage="toolchain", name="kit", setup=setup),
        run("cp", "$TOOLS/kit/count", "$OUT", stage="toolchain", env={"PATH": "$HOST_PATH"}),
    ]
    assert scripts.run(steps).returncode == 0
    (folder / "a.tgz").unlink()

    result = scripts.run(steps)

    assert result.returncode == 0, result.said
    assert (scripts.src / "notes").read_text() == "fetched\nadded\n"
    assert (scripts.work / "notes").read_text() == "added\n"
    assert (scripts.out / "count").read_text() == "1"


def test_a_run_can_go_on_from_a_later_stage(scripts):
    steps = [write("$WORK/log", "a", append=True), write("$WORK/log", "b", "compile", append=True)]
    scripts.run(steps)
    scripts.run(steps, start="compile")
    assert (scripts.work / "log").read_text() == "abb"
    assert scripts.run(steps, start="compile", until="source").returncode == 2


def test_a_folder_that_the_script_did_not_make_is_left_alone(scripts, tmp_path):
    (mine := tmp_path / "mine").mkdir()
    (mine / "thesis").write_text("years of work")

    result = scripts.run([write("$SRC/a", "")], TFWIZARD_SRC=str(mine))

    assert result.returncode != 0
    assert "did not make" in result.said
    assert (mine / "thesis").exists()


def test_a_command_sees_only_its_own_variables_and_the_proxy(scripts):
    steps = [
        run(sys.executable, "-c", PRINT_ENVIRONMENT, env=env, stdout=f"$OUT/{number}")
        for number, env in enumerate([{"A": "$WORK", "B": "1"}, {"A": "$WORK"}, {}])
    ]

    scripts.run(steps, SECRET="hush", no_proxy="intranet")

    first, second, third = (json.loads((scripts.out / name).read_text()) for name in "012")
    assert (first["A"], first["B"], first["no_proxy"]) == (str(scripts.work), "1", "intranet")
    assert not {"SECRET", "HOME", "PATH", "TFWIZARD_CACHE"} & first.keys()
    assert (second["A"], second.get("B"), third.get("A")) == (str(scripts.work), None, None)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (run("/bin/sh", "-c", "exit 3", remedy="Try less."), "Failed: Run it. Try less."),
        (run("/bin/sh", "-c", ":", creates=("$OUT/*.whl",)), "did not write"),
        (run("/bin/sleep", "60", timeout_seconds=1), "Failed: Run it."),
        (
            Install(title="NVIDIA", stage="source", name="a", licence="the terms"),
            "accept the terms",
        ),
    ],
)
def test_a_failure_is_named_and_exits_1(scripts, step, message):
    result = scripts.run([step])
    assert result.returncode == 1
    assert message in result.said


def test_installed_copies_stand_in_for_tools(scripts, tmp_path):
    (toolkit := tmp_path / "toolkit").mkdir()
    (toolkit / "version").write_text("mine")
    copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
    steps = [
        Install(title="Python", stage="toolchain", name="python", conda=("python=0.1",)),
        Install(title="CUDA", stage="toolchain", name="cuda", conda=("cuda-version=0.1",)),
        Install(title="Bazel", stage="toolchain", name="bazel", conda=("bazel=0.1",)),
        run(f"{bazel.LAUNCHER}/bazel", "my Bazel", stage="toolchain"),
        run(
            *("$TOOLS/python/bin/python", "-c", copy, f"{cuda.INSTALLED}/version", "$OUT"),
            stage="toolchain",
        ),
    ]

    own = {"TFWIZARD_TOOL_PYTHON": sys.executable, "TFWIZARD_TOOL_CUDA": str(toolkit)}
    result = scripts.run(steps, **own, TFWIZARD_TOOL_BAZEL="/bin/echo")

    assert result.returncode == 0, result.said
    assert "\nmy Bazel\n" in result.said
    assert (scripts.out / "version").read_text() == "mine"


def test_an_npm_package_must_match_the_registrys_checksum(scripts, served_folder, packed):
    folder, address = served_folder
    (package := folder / "@maker/tool/-").mkdir(parents=True)
    (package / "tool-1.0.tgz").write_bytes(data := packed({"package/tool": "the tool"}))
    index = package.parent / "index.html"
    steps = [
        Install(title="Install it", stage="toolchain", name="tool", npm="@maker/tool@1.0"),
        run("/bin/cp", "$TOOLS/tool/tool", "$OUT", stage="toolchain"),
    ]

    index.write_text(json.dumps({"shasum": "0" * 40}))
    assert "does not match the checksum" in scripts.run(steps, NPM_CONFIG_REGISTRY=address).said
    index.write_text(json.dumps({"shasum": hashlib.sha1(data).hexdigest()}))
    result = scripts.run(steps, NPM_CONFIG_REGISTRY=address)

    assert result.returncode == 0, result.said
    assert (scripts.out / "tool").read_text() == "the tool"


def test_registries_only_allows_an_address_through_its_mirror(scripts, served_folder):
    folder, address = served_folder
    (folder / "file").write_text("mirrored")
    # With a user's name in it, the test's own server does not count as loopback.
    remote = address.replace("//", "//someone@")
    steps = [fetch(f"{remote}/project/file", "$OUT/file", kind="file")]

    assert "is no registry or mirror" in scripts.run(steps, TFWIZARD_DOWNLOADS="registries").said
    mirrors = f"{remote}/project/={address}/ {remote}/={address}/wrong/"
    result = scripts.run(steps, TFWIZARD_DOWNLOADS="registries", TFWIZARD_MIRRORS=mirrors)

    assert result.returncode == 0, result.said
    assert (scripts.out / "file").read_text() == "mirrored"


def test_registries_only_leaves_the_build_a_loopback_of_its_own(bash_scripts, served_folder):
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode:
        pytest.skip("this machine allows no user namespaces")
    port = int(served_folder[1].rpartition(":")[2])
    probe = (
        "import socket; own = socket.create_server(('127.0.0.1', 0));"
        "socket.create_connection(own.getsockname());"
        f"print(socket.socket().connect_ex(('127.0.0.1', {port})) == 0)"
    )
    stages = ("source", "configure", "package")
    steps = [run(sys.executable, "-c", probe, stage=each, stdout=f"$OUT/{each}") for each in stages]

    result = bash_scripts.run(steps, TFWIZARD_DOWNLOADS="registries")

    assert result.returncode == 0, result.said
    reached = [(bash_scripts.out / stage).read_text().strip() for stage in stages]
    assert reached == ["True", "False", "False"]
