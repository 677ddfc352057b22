"""Diffs and anchored edits, on a worker and in exported scripts."""

import difflib
import os
import shutil
import subprocess

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from builds.core.errors import BadInput, BuildFailure
from builds.plans import patching
from builds.plans.steps import Edit, Fetch
from builds.recipes import files
from builds.recipes.diffs import FileChange, parse_diff, render_diff, split_lines
from builds.recipes.resolve import resolve
from builds.worker.edits import apply_edit, apply_hunks

OLD = "".join(f"line {number}\n" for number in range(1, 21))
HUNK = "@@ -9,3 +9,3 @@\n line 9\n-line 10\n+ten\n line 11\n"
DIFF = f"--- a/tensorflow/a.cc\n+++ b/tensorflow/a.cc\n{HUNK}"


def edit(**details):
    return Edit(title="Apply my.patch", stage="source", **details)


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
    copy = Fetch(title="Copy", stage="source", kind="folder", url=str(tree), into="$SRC")

    result = scripts.run([copy, edit(diff=render_diff(parse_diff(diff)))])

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


LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@\n", "\f\n"]))


@seed(1)
@settings(deadline=None, database=None)
@given(old=LINES, new=LINES, context=st.integers(0, 3))
def test_any_diff_of_two_texts_turns_one_into_the_other(old, new, context):
    diff = "".join(difflib.unified_diff(old, new, "a/x", "b/x", n=context))
    [change] = parse_diff(render_diff(parse_diff(diff))) if diff else [FileChange("x", "x")]
    assert split_lines(apply_hunks(change.hunks, "".join(old))) == new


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
    copy = Fetch(title="Copy", stage="source", kind="folder", url=str(tree), into="$SRC")
    result = scripts.run([copy, failing])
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
    copy = Fetch(title="Copy", stage="source", kind="folder", url=str(tree), into="$SRC")

    scripts.run([copy, *edits])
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
    fetch = Fetch(title="Copy", stage="source", kind="folder", url=str(tree), into="$SRC")
    assert scripts.run([fetch, edit]).returncode == 0
    apply_edit(edit, tree)
    wanted = before.replace(b"old", b"n\xe9w")
    assert (tree / "a.cc").read_bytes() == (scripts.src / "a.cc").read_bytes() == wanted
