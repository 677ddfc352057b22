"""Carries out an Edit: a patch, with `git apply`, or an anchored replacement.

This runs outside the sandbox, and a source may bring its own .git and .gitattributes. So git never
sees the tree. It works on numbered copies of the named files, which replace them if all applies.
"""

import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from builds.core.errors import BadInput, BuildFailure
from builds.plans.steps import Edit
from builds.recipes.diffs import FileChange, parse_diff, render_diff
from builds.worker.fetching import git
from builds.worker.run_context import RunContext
from builds.worker.running.session import system_variables

REMEDY = "Remove the patch or switch off the cure, or make it again for this source."


class DoesNotApply(Exception):
    """Its text follows the file's name in a sentence."""


class StagingArea:
    """Copies of a tree's files, as they will be once the edit is saved."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root.resolve(), folder
        self.copies: dict[Path, Path] = {}

    def copy_of(self, name: str, *, must_exist: bool = True) -> Path:
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root):
            raise DoesNotApply("leads outside the source tree")
        if path.is_dir():
            raise DoesNotApply("is a folder")
        if path not in self.copies:
            self.copies[path] = self.folder / str(len(self.copies))
            if path.is_file():
                shutil.copy(path, self.copies[path])
                self.copies[path].chmod(path.stat().st_mode & 0o777 | 0o200)
        if must_exist and not self.copies[path].exists():
            raise DoesNotApply("is not in this source")
        return self.copies[path]

    def save(self) -> None:
        for path, copy in self.copies.items():
            # A new inode, since the tree may share its files with the cached source by hard link.
            path.unlink(missing_ok=True)
            if copy.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(copy, path)


def apply_edit(edit: Edit, root: Path, context: RunContext | None = None) -> str | None:
    """`root` is the folder that `edit.root` stands for. Says why, if an optional one is skipped."""
    name = edit.file
    try:
        with tempfile.TemporaryDirectory() as folder:
            staged = StagingArea(root, Path(folder))
            if edit.diff is None:
                _replace_anchored(edit, staged.copy_of(name))
            else:
                program = git.program(context or RunContext())
                for change in parse_diff(_text(edit.diff.encode(edit.encoding))):
                    name = change.path
                    _apply_change(change, staged, program)
            staged.save()
    except DoesNotApply as reason:
        if edit.optional:
            return f"{name} {reason}"
        raise BuildFailure("patch-failed", f"{edit.title}: {name} {reason}.", REMEDY) from None
    except BadInput as error:
        raise BuildFailure(error.code, f"{edit.title}: {error.message}", error.remedy) from None
    except OSError as error:
        raise BuildFailure("patch-failed", f"{edit.title}: cannot change {name}: {error}") from None
    return None


def _replace_anchored(edit: Edit, file: Path) -> None:
    text = _text(file.read_bytes())
    if edit.anchor not in text:
        raise DoesNotApply(f"does not hold the anchor {edit.anchor!r}")
    end = text.index(edit.anchor) + len(edit.anchor)
    head, tail = text[:end], text[end:]
    count = 0 if edit.everywhere else 1
    tail, found = re.subn(edit.pattern, edit.replacement, tail, count=count, flags=re.MULTILINE)
    if not found:
        place = f" after {edit.anchor!r}" if edit.anchor else ""
        raise DoesNotApply(f"has no match for {edit.pattern}{place}")
    file.write_bytes(_bytes(head + tail))


def _apply_change(change: FileChange, staged: StagingArea, program: str) -> None:
    old = staged.copy_of(change.old) if change.old else None
    new = staged.copy_of(change.new, must_exist=False) if change.new else None
    if new and new != old and new.exists():
        raise DoesNotApply(f"cannot be made, because {change.new} exists already")
    change = replace(change, old=old.name if old else None, new=new.name if new else None)
    content = old.read_bytes() if old and change.hunks else b""
    if not (old and content):
        _git_apply(change, staged.folder, program)
        return
    # git compares line endings too. A file keeps its own, whichever the patch has.
    newline = "\r\n" if content.partition(b"\n")[0].endswith(b"\r") else "\n"
    is_mixed = 0 < content.count(b"\r\n") < content.count(b"\n")
    unended = {line[0] for hunk in change.hunks for line in hunk.lines if line[-1] != "\n"}
    if was_unended := not content.endswith(b"\n"):
        old.write_bytes(content + newline.encode())
    change.hunks = [hunk.with_endings(newline) for hunk in change.hunks]
    _git_apply(change, staged.folder, program, *(["--ignore-whitespace"] if is_mixed else []))
    if new and ("+" in unended or (was_unended and "-" not in unended)):
        new.write_bytes(new.read_bytes().removesuffix(newline.encode()))


def _git_apply(change: FileChange, folder: Path, program: str, *options: str) -> None:
    # Neither the machine's configuration nor the user's, nor a repository above the folder.
    env = system_variables() | {"HOME": str(folder), "GIT_DIR": str(folder / "none"), "LC_ALL": "C"}
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}

    def error_from(change: FileChange, *more: str) -> str | None:
        argv = [program, "apply", "--unidiff-zero", "--whitespace=nowarn", *options, *more]
        diff = _bytes(render_diff([change]))
        result = subprocess.run(argv, input=diff, cwd=folder, env=env, capture_output=True)
        return result.stderr.decode(errors="replace").strip() if result.returncode else None

    if change.is_empty or (error := error_from(change)) is None:
        return
    if "leaves file contents" in error:
        raise DoesNotApply("holds more than the patch deletes")
    for number, hunk in enumerate(change.hunks, start=1):
        if f"patch failed: {change.path}:{hunk.position + bool(hunk.before)}\n" in error:
            alone = FileChange(change.path, change.path, [hunk])
            is_applied = hunk.after and error_from(alone, "--reverse", "--check") is None
            problem = "already has the change in" if is_applied else "does not match"
            raise DoesNotApply(f"{problem} hunk {number}, at line {hunk.position + 1}")
    raise DoesNotApply(f"is refused by git apply ({error})")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
