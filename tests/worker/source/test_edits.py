"""Diffs and anchored edits, on a worker and in exported scripts."""

import difflib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from builds.core.errors import BadInput, BuildFailure
from builds.plans import patching
from builds.plans.steps import Edit, Fetch, Write
from builds.recipes import files
from builds.recipes.diffs import parse_diff, render_diff
from builds.recipes.resolve import resolve
from builds.worker.source.edits import apply_edit
from builds.worker.tools import conda

OLD = "".join(f"line {number}\n" for number in range(1, 21))
HUNK = "@@ -9,3 +9,3 @@\n line 9\n-line 10\n+ten\n line 11\n"
DIFF = f"--- a/tensorflow/a.cc\n+++ b/tensorflow/a.cc\n{HUNK}"


def edit(**details):
    return Edit(title="Apply my.patch", stage="source", **details)


def copy_of(tree):
    return Fetch(title="Copy", stage="source", kind="folder", url=str(tree), into="$SRC")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(p.relative_to(folder)): (p.read_bytes(), os.access(p, os.X_OK)) for p in files}


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree/tensorflow").mkdir(parents=True)
    (tmp_path / "tree/tensorflow/a.cc").write_text(OLD)
    return tmp_path / "tree"


@pytest.fixture
def commit(tree, tmp_path):
    """A patch from `git format-patch` with every kind of change, and the tree that it makes."""
    for name in ("gone", "moved", "script", "with space", "caf\xe9"):
        (tree / name).write_text(f"{name}\n{OLD}")
    (tree / "dos.bat").write_bytes(OLD.replace("\n", "\r\n").encode())
    after = shutil.copytree(tree, tmp_path / "after")

    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", "-C", after, *identity, *words]).decode()

    git("init", "-q"), git("add", "."), git("commit", "-qm", "Before")
    for name in ("tensorflow/a.cc", "with space", "caf\xe9", "dos.bat"):
        text = (after / name).read_bytes().replace(b"line 2", b"-- two").replace(b"19", b"++ 19")
        (after / name).write_bytes(text.removesuffix(b"\n") if name.endswith("cc") else text)
    (after / "gone").unlink()
    (after / "moved").rename(after / "tensorflow/arrived")
    (after / "script").chmod(0o755)
    (after / "new").mkdir()
    (after / "new/file").write_text("fresh\n")
    (after / "new/__init__.py").touch()
    git("add", "."), git("commit", "-qm", "Change things\n\n- one\n- two")
    return git("format-patch", "--stdout", "-1"), contents(after)


def test_a_commit_applies_whole(tree, commit):
    diff, expected = commit
    apply_edit(edit(diff=diff), tree)
    assert contents(tree) == expected


def test_a_script_applies_a_commit_whole(scripts, tree, commit):
    diff, expected = commit
    subprocess.run(["git", "init", "-q", scripts.folder], check=True)  # it must not confuse git

    result = scripts.run([copy_of(tree), edit(diff=render_diff(parse_diff(diff)))])

    assert result.returncode == 0, result.said
    assert contents(scripts.src) == expected


@pytest.mark.parametrize(
    "diff",
    [
        DIFF.replace("\n", "\r\n"),
        "\ufeff" + DIFF.rstrip(),
        DIFF.replace("-9,3 +9,3", "-2,3 +2,3"),
        f"--- tensorflow/a.cc.orig\t2020-01-01\n+++ tensorflow/a.cc\t2020-01-02\n{HUNK}",
        f"--- ./tensorflow/a.cc\n+++ ./tensorflow/a.cc.new\n{HUNK}",
        f"diff -ru x y\n--- tf.orig/tensorflow/a.cc\n+++ tf/tensorflow/a.cc\n{HUNK}",
    ],
)
def test_diffs_are_taken_as_people_make_them(tree, diff):
    apply_edit(edit(diff=diff), tree)
    assert (tree / "tensorflow/a.cc").read_text() == OLD.replace("line 10", "ten")


def test_a_file_keeps_its_line_ends_and_its_odd_bytes(tree):
    original = b"\xff\r\n" + OLD.replace("\n", "\r\n").encode()
    (tree / "tensorflow/a.cc").write_bytes(original)
    apply_edit(edit(diff=DIFF), tree)
    assert (tree / "tensorflow/a.cc").read_bytes() == original.replace(b"line 10", b"ten")


NO_NEWLINE = "\n\\ No newline at end of file\n"


@pytest.mark.parametrize(
    ("before", "hunk", "after"),
    [
        ("a\nb\r\nc\n", "@@ -1,3 +1,3 @@\n a\n b\n-c\n+d\n", "a\nb\r\nd\n"),
        ("a\nb\n", "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n", "a\nc\n"),
        ("a\nb", "@@ -1,2 +1,3 @@\n a\n b\n+c\n", "a\nb\nc"),
        ("a\r\nb", f"@@ -1,2 +1,2 @@\n-a\n+c\n b{NO_NEWLINE}", "c\r\nb"),
        ("a\nb", f"@@ -1,2 +1,2 @@\n a\n-b{NO_NEWLINE}+b\n", "a\nb\n"),
        ("a\nb\n", f"@@ -1,2 +1,2 @@\n-a\n+c\n b{NO_NEWLINE}", "c\nb\n"),
    ],
)
def test_line_ends_need_not_match(tree, before, hunk, after):
    (tree / "x").write_bytes(before.encode())
    apply_edit(edit(diff=f"--- a/x\n+++ b/x\n{hunk}"), tree)
    assert (tree / "x").read_bytes() == after.encode()


def test_a_series_of_commits_applies_in_order(scripts, tree):
    series = edit(
        diff=DIFF
        + "--- /dev/null\n+++ b/brief\n@@ -0,0 +1 @@\n+here\n"
        + "diff --git a/tensorflow/a.cc b/b.cc\nrename from tensorflow/a.cc\nrename to b.cc\n"
        + "diff --git a/brief b/brief\n--- a/brief\n+++ /dev/null\n@@ -1 +0,0 @@\n-here\n"
    )
    result = scripts.run([copy_of(tree), series])
    apply_edit(series, tree)

    assert result.returncode == 0, result.said
    expected = {"b.cc": (OLD.replace("line 10", "ten").encode(), False)}
    assert contents(tree) == contents(scripts.src) == expected


def test_no_configuration_of_git_has_a_say(scripts, tree, tmp_path, monkeypatch):
    """Not that of the source's own repository, of one above it, or of the user."""
    ran = tmp_path / "ran"
    config = f'[filter "x"]\nclean = touch {ran}\n[apply]\nignoreWhitespace = change\n'
    for folder in (tree, tmp_path):
        subprocess.run(["git", "init", "-q", folder], check=True)
        with (folder / ".git/config").open("a") as file:
            file.write(config)
        (folder / ".gitattributes").write_text("* filter=x text eol=crlf\n")
    (tmp_path / ".gitconfig").write_text(config)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    loose = edit(diff=DIFF.replace("line 9", "line  9"))

    assert scripts.run([copy_of(tree), loose]).returncode == 1
    assert scripts.run([copy_of(tree), edit(diff=DIFF)]).returncode == 0
    with pytest.raises(BuildFailure, match="does not match hunk 1, at line 9"):
        apply_edit(loose, tree)
    apply_edit(edit(diff=DIFF), tree)

    for folder in (tree, scripts.src):
        assert (folder / "tensorflow/a.cc").read_bytes() == OLD.replace("line 10", "ten").encode()
    assert not ran.exists()


def test_a_patch_follows_a_link_only_within_the_tree(scripts, tree, tmp_path):
    (outside := tmp_path / "a.cc").write_text(OLD)
    (tree / "out").symlink_to(tmp_path)
    (tree / "in").symlink_to("tensorflow")
    leaving = edit(diff=DIFF.replace("tensorflow/", "out/"))
    scripts.src.mkdir(parents=True)
    (scripts.src / "out").symlink_to(tmp_path)
    first = Write(title="Write", stage="source", path="$WORK/unused", content="")
    later = leaving.model_copy(update={"stage": "toolchain"})

    assert "symbolic link" in scripts.run([first, later], start="toolchain").said
    with pytest.raises(BuildFailure, match=r"out/a\.cc leads outside the source tree"):
        apply_edit(leaving, tree)
    apply_edit(edit(diff=DIFF.replace("tensorflow/", "in/")), tree)

    assert outside.read_text() == OLD
    assert "ten" in (tree / "tensorflow/a.cc").read_text()


def test_a_worker_that_cannot_get_git_says_so(tree, monkeypatch):
    def unavailable(*_):
        raise BuildFailure("download-failed", "There is no network.")

    monkeypatch.setenv("PATH", str(tree))
    monkeypatch.setattr(conda, "program", unavailable)
    with pytest.raises(BuildFailure, match=r"has no git.*no network.*Install git"):
        apply_edit(edit(diff=DIFF), tree)


def test_a_script_looks_for_git_before_it_fetches(scripts, tree, tmp_path):
    (programs := tmp_path / "programs").mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("git", "micromamba"):
            (programs / program.name).symlink_to(program)

    result = scripts.run([copy_of(tree), edit(diff=DIFF)], PATH=str(programs))

    assert result.returncode == 1
    assert "needs git" in result.said
    assert "== Copy" not in result.said


LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@\n", "\f\n"]))


@seed(1)
@settings(deadline=None, database=None)
@given(old=LINES, new=LINES, context=st.integers(0, 3))
def test_any_diff_of_two_texts_turns_one_into_the_other(tmp_path_factory, old, new, context):
    diff = "".join(difflib.unified_diff(old, new, "a/x", "b/x", n=context))
    (file := tmp_path_factory.getbasetemp() / "x").write_text("".join(old))
    if diff:
        apply_edit(edit(diff=render_diff(parse_diff(diff))), file.parent)
    assert file.read_text() == "".join(new)


@pytest.mark.parametrize(
    ("diff", "reason"),
    [
        ("Change line 10, please.", "no lines that start with"),
        (DIFF.replace("tensorflow/", "../"), "not a path inside"),
        (DIFF.replace(" a/", " /").replace(" b/", " /"), "not a path inside"),
        (DIFF.replace("-9,3", "-9,7"), "does not have the lines it announces"),
        (DIFF + "+one more\n", "does not have the lines it announces"),
        ("diff --git a/x b/x\nindex 1..2 100644\nGIT binary patch\n", "binary"),
        ("diff --git a/x b/x\nnew file mode 120000\n", "link"),
    ],
)
def test_an_unusable_diff_is_refused_with_its_reason(diff, reason):
    with pytest.raises(BadInput, match=reason):
        parse_diff(diff)


FAILING = [
    edit(diff=DIFF.replace("line 11", "another")),
    edit(diff=DIFF.replace("a.cc", "a.cc.missing")),
    edit(file="tensorflow/a.cc.missing", pattern="line"),
    edit(file="tensorflow/a.cc", anchor="line 99", pattern="line"),
    edit(file="tensorflow/a.cc", anchor="line 12", pattern="line 11"),
]


@pytest.mark.parametrize("failing", FAILING)
def test_an_edit_that_does_not_apply_names_the_file(tree, failing):
    with pytest.raises(BuildFailure, match=r"Apply my\.patch: tensorflow/a\.cc"):
        apply_edit(failing, tree)


@pytest.mark.parametrize("failing", FAILING)
def test_a_script_stops_at_an_edit_that_does_not_apply(scripts, tree, failing):
    result = scripts.run([copy_of(tree), failing])
    assert result.returncode == 1
    assert "tensorflow/a.cc" in result.said


def test_a_failing_patch_changes_nothing_and_says_when_it_is_in_already(tree):
    before = contents(tree)
    with pytest.raises(BuildFailure, match="already has the change in hunk 1"):
        apply_edit(edit(diff=DIFF + DIFF), tree)
    assert contents(tree) == before


def test_links_lead_no_edit_outside_the_tree(tree, tmp_path):
    os.link(tree / "tensorflow/a.cc", cached := tmp_path / "cached.cc")
    (tree / "out").symlink_to(tmp_path)

    apply_edit(edit(diff=DIFF), tree)
    for name in ("out/cached.cc", "../cached.cc", str(cached)):
        with pytest.raises(BuildFailure, match="outside the source tree"):
            apply_edit(edit(file=name, pattern="line"), tree)

    assert cached.read_text() == OLD


def test_anchored_edits_agree_on_a_worker_and_in_a_script(scripts, tree):
    file = "tensorflow/a.cc"
    edits = [
        edit(file=file, anchor="line 3\n", pattern=r"^(\w+) (\d)$", replacement=r"\2\t\1 $1 \\"),
        edit(
            file=file, anchor="17", pattern=r"(x)?line", replacement=r"\1[\g<0>]", everywhere=True
        ),
    ]

    scripts.run([copy_of(tree), *edits])
    for each in edits:
        apply_edit(each, tree)

    assert "line 3\n4\tline $1 \\\nline 5\n" in (tree / file).read_text()
    assert (tree / file).read_text().endswith("line 17\n[line] 18\n[line] 19\n[line] 20\n")
    assert contents(scripts.src) == contents(tree)


def test_a_patch_is_bytes_whatever_the_encoding_of_its_lines(tmp_path, scripts):
    before = "// Jos\xe9\n".encode("latin-1") + "// Zo\xeb\nold\n".encode()
    header = b"--- a/a.cc\n+++ b/a.cc\n@@ -1,3 +1,3 @@\n"
    context = b"".join(b" " + line for line in before.splitlines(keepends=True)[:2])
    (tmp_path / "fix.diff").write_bytes(header + context + b"-old\n+n\xe9w\n")
    (tmp_path / "recipe.toml").write_text('tensorflow = "2.15"\npatches = ["fix.diff"]')
    recipe = files.load_recipe(str(tmp_path / "recipe.toml"))
    (edit,) = patching.user_patches(resolve(recipe.as_data()))
    (tree := tmp_path / "tree").mkdir()
    (tree / "a.cc").write_bytes(before)
    assert scripts.run([copy_of(tree), edit]).returncode == 0
    apply_edit(edit, tree)
    wanted = before.replace(b"old", b"n\xe9w")
    assert (tree / "a.cc").read_bytes() == (scripts.src / "a.cc").read_bytes() == wanted
