"""Carries out an Edit. Nothing is written unless all of it applies."""

import re
import stat
from dataclasses import dataclass
from pathlib import Path

from builds.core.errors import BadInput, BuildFailure
from builds.plans.steps import Edit
from builds.recipes.diffs import FileChange, Hunk, parse_diff, split_lines

REMEDY = "Remove the patch or switch off the cure, or make it again for this source."


@dataclass(frozen=True)
class File:
    text: str
    mode: int = 0o644


class DoesNotApply(Exception):
    """Its text follows the file's name in a sentence."""


class Draft:
    """The files under a folder, as they will be once the edit is saved."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.changed: dict[Path, File | None] = {}

    def locate(self, name: str) -> Path:
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root):
            raise DoesNotApply("leads outside the source tree")
        if path.is_dir():
            raise DoesNotApply("is a folder")
        return path

    def find(self, name: str) -> File | None:
        path = self.locate(name)
        if path in self.changed:
            return self.changed[path]
        if not path.is_file():
            return None
        text = path.read_bytes().decode(errors="surrogateescape")
        return File(text, stat.S_IMODE(path.stat().st_mode))

    def read(self, name: str) -> File:
        file = self.find(name)
        if file is None:
            raise DoesNotApply("is not in this source")
        return file

    def put(self, name: str, file: File | None) -> None:
        self.changed[self.locate(name)] = file

    def save(self) -> None:
        for path, file in self.changed.items():
            # A new inode, since the tree may share its files with the cached source by hard link.
            path.unlink(missing_ok=True)
            if file is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.text.encode(errors="surrogateescape"))
                path.chmod(file.mode)


def apply_edit(edit: Edit, root: Path) -> str | None:
    """`root` is the folder that `edit.root` stands for. Says why, if an optional one is skipped."""
    draft, name = Draft(root), edit.file
    try:
        if edit.diff is None:
            file = draft.read(name)
            draft.put(name, File(replace_anchored(edit, file.text), file.mode))
        else:
            diff = edit.diff.encode(edit.encoding).decode(errors="surrogateescape")  # as files are
            for change in parse_diff(diff):
                name = change.path
                apply_change(change, draft)
        draft.save()
    except DoesNotApply as reason:
        if edit.optional:
            return f"{name} {reason}"
        raise BuildFailure("patch-failed", f"{edit.title}: {name} {reason}.", REMEDY) from None
    except BadInput as error:
        raise BuildFailure(error.code, f"{edit.title}: {error.message}", error.remedy) from None
    except OSError as error:
        raise BuildFailure("patch-failed", f"{edit.title}: cannot change {name}: {error}") from None
    return None


def replace_anchored(edit: Edit, text: str) -> str:
    if edit.anchor not in text:
        raise DoesNotApply(f"does not hold the anchor {edit.anchor!r}")
    end = text.index(edit.anchor) + len(edit.anchor)
    head, tail = text[:end], text[end:]
    count = 0 if edit.everywhere else 1
    tail, found = re.subn(edit.pattern, edit.replacement, tail, count=count, flags=re.MULTILINE)
    if not found:
        place = f" after {edit.anchor!r}" if edit.anchor else ""
        raise DoesNotApply(f"has no match for {edit.pattern}{place}")
    return head + tail


def apply_change(change: FileChange, draft: Draft) -> None:
    file = draft.read(change.old) if change.old else File("")
    if change.new and change.new != change.old and draft.find(change.new):
        raise DoesNotApply(f"cannot be made, because {change.new} exists already")
    text = apply_hunks(change.hunks, file.text)
    if text and not change.new:
        raise DoesNotApply("holds more than the patch deletes")
    if change.old:
        draft.put(change.old, None)
    if change.new:
        mode = {None: file.mode, True: 0o755, False: 0o644}[change.executable]
        draft.put(change.new, File(text, mode))


def apply_hunks(hunks: list[Hunk], text: str) -> str:
    """A hunk may have moved, but its lines must match exactly, apart from their endings."""
    lines = split_lines(text)
    bare_lines = bare(lines)
    newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    result: list[str] = []
    done = drift = 0
    for number, hunk in enumerate(hunks, start=1):
        expected = hunk.position + drift
        start = nearest(bare(hunk.before), bare_lines, expected, done)
        if start is None:
            applied = hunk.after and nearest(bare(hunk.after), bare_lines, expected, 0) is not None
            problem = "already has the change in" if applied else "does not match"
            raise DoesNotApply(f"{problem} hunk {number}, at line {hunk.position + 1}")
        result += lines[done:start]
        done, drift = start, start - hunk.position
        for line in hunk.lines:
            if line[0] == "+":
                result.append(re.sub(r"\r?\n", newline, line[1:]) if lines else line[1:])
            elif line[0] == " ":
                result.append(lines[done])
            done += line[0] != "+"
    result += lines[done:]
    ended = [line if line.endswith("\n") else line + newline for line in result[:-1]]
    return "".join(ended + result[-1:])


def bare(lines: list[str]) -> list[str]:
    return [line.removesuffix("\n").removesuffix("\r") for line in lines]


def nearest(wanted: list[str], lines: list[str], expected: int, earliest: int) -> int | None:
    starts = range(earliest, len(lines) - len(wanted) + 1)
    for start in sorted(starts, key=lambda start: (abs(start - expected), -start)):
        if lines[start : start + len(wanted)] == wanted:
            return start
    return None
