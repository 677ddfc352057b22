"""Reads unified diffs as `diff -u`, `git diff` and `git format-patch` write them."""

import codecs
import re
from collections import deque
from dataclasses import dataclass, field

from builds.core.errors import BadInput

HUNK_HEADER = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
GIT_HEADER = re.compile(r'diff --git ("[^"]+"|a/.+|\S+) ("[^"]+"|b/.+|\S+)$')
NO_NEWLINE = "\\ No newline at end of file\n"
# A path that starts like this was written from the top of the tree, with no a/ or b/ before it.
FROM_THE_TOP = re.compile(r"(tensorflow/(?!tensorflow/|third_party/)|third_party/|tools/|ci/)")
# Editors and forms trim blank lines from the end of a text, where they may have been context.
MOST_TRIMMED_LINES = 3


@dataclass(frozen=True)
class Hunk:
    position: int  # how many lines of the old file come before it
    lines: tuple[str, ...]  # each starts with " ", "-" or "+"

    @property
    def before(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def after(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]

    def with_endings(self, newline: str) -> "Hunk":
        bare = (line.removesuffix("\n").removesuffix("\r") for line in self.lines)
        return Hunk(self.position, tuple(line + newline for line in bare))


@dataclass
class FileChange:
    old: str | None  # None: the file is created
    new: str | None  # None: the file is deleted
    hunks: list[Hunk] = field(default_factory=list)
    executable: bool | None = None  # None: unchanged

    @property
    def path(self) -> str:
        return self.old or self.new or ""

    @property
    def is_empty(self) -> bool:
        return self.old == self.new and not self.hunks and self.executable is None


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, leaves form feeds and lone carriage returns inside their lines."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def parse_diff(text: str) -> list[FileChange]:
    """The changes, with paths from the top of the tree. Text around them is ignored."""
    text = text.removeprefix("\ufeff")
    if "\0" in text:
        raise bad_diff("it holds binary data")
    if text.count("\n") == text.count("\r\n"):
        text = text.replace("\r\n", "\n")
    lines = deque(split_lines(text if text.endswith("\n") else text + "\n"))
    changes = []
    while lines:
        if lines[0].startswith("diff --git "):
            changes.append(read_git_file(lines))
        elif at_file_header(lines):
            changes.append(read_plain_file(lines))
        else:
            skip(lines.popleft())
    if not changes:
        raise bad_diff("it has no lines that start with --- and +++")
    return changes


def render_diff(changes: list[FileChange]) -> str:
    """In git's own form, for `git apply`."""
    return "".join(line for change in changes for line in render_file(change))


def split_series(text: str) -> list[str]:
    """Diffs to apply in turn, none of which names a file twice.

    Within one diff, git renames a file as it was at the start, and so loses an earlier change.
    """
    parts: list[list[FileChange]] = []
    named: set[str | None] = set()
    for change in (each for each in parse_diff(text) if not each.is_empty):
        names = {change.old, change.new} - {None}
        if not parts or names & named:
            parts.append([])
            named.clear()
        parts[-1].append(change)
        named |= names
    return [render_diff(part) for part in parts]


def bad_diff(reason: str) -> BadInput:
    return BadInput(
        "bad-patch",
        f"The patch is not a usable unified diff: {reason}.",
        "Make it with `git diff` or `diff -ru` at the top of the source tree.",
    )


def skip(line: str) -> None:
    if line.startswith(("GIT binary patch", "Binary files ")):
        raise bad_diff("it changes a binary file")
    if HUNK_HEADER.match(line):
        raise bad_diff(f"the hunk {line.strip()[:80]} belongs to no file, or follows a broken one")


def at_file_header(lines: deque[str]) -> bool:
    return len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ ")


def read_plain_file(lines: deque[str]) -> FileChange:
    old, new = without_prefixes(*read_names(lines))
    if old and new:
        # Two names are a file and its backup, such as x.cc.orig or x.cc.new, not a rename.
        old = new = min(new, old, key=len)
    return FileChange(old, new, read_hunks(lines, old or new))


def read_git_file(lines: deque[str]) -> FileChange:
    header = GIT_HEADER.match(lines.popleft().rstrip("\r\n"))
    if not header:
        raise bad_diff("a `diff --git` line does not name two files")
    change = FileChange(*without_prefixes(unquoted(header[1]), unquoted(header[2])))
    while lines and re.match(r"old|new|deleted|index|(dis)?similarity|rename|copy", lines[0]):
        line = lines.popleft().rstrip()
        if line.startswith("copy") or line.endswith((" 120000", " 160000")):
            raise bad_diff(f"{change.path} is a copy, a link or a submodule")
        if line.startswith(("new mode", "new file mode")):
            change.executable = line.endswith("755")
        if line.startswith("new file"):
            change.old = None
        if line.startswith("deleted file"):
            change.new = None
    if at_file_header(lines):
        change.old, change.new = without_prefixes(*read_names(lines))
        change.hunks = read_hunks(lines, change.path)
    if not change.path:
        raise bad_diff("a change names no file")
    return change


def read_names(lines: deque[str]) -> tuple[str | None, str | None]:
    """`diff -N` marks a missing file by its date, the start of 1970 in local time."""
    names = []
    for _ in range(2):
        name, _, date = lines.popleft()[4:].rstrip("\r\n").partition("\t")
        missing = name == "/dev/null" or date.startswith(("1970-01-01", "1969-12-31"))
        names.append(None if missing else unquoted(name))
    return names[0], names[1]


def unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name.strip()
    try:
        as_bytes = codecs.decode(name.strip('"').encode(), "unicode_escape").encode("latin-1")
        return as_bytes.decode()
    except UnicodeError:
        raise bad_diff(f"the name {name} is not UTF-8") from None


def without_prefixes(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    given = [name.removeprefix("./") for name in (old, new) if name]
    if not given:
        raise bad_diff("a change names no file")
    strip = not all("/" not in name or FROM_THE_TOP.match(name) for name in given)

    def inside(name: str) -> str:
        path = name.removeprefix("./")
        path = path.split("/", 1)[-1] if strip else path
        odd_part = {"", ".."} & set(path.split("/"))
        if name.startswith("/") or odd_part or re.search(r'[\x00-\x1f\\:"]', path):
            raise bad_diff(f"{name!r} is not a path inside the source tree")
        return path

    return (inside(old) if old else None, inside(new) if new else None)


def read_hunks(lines: deque[str], path: str | None) -> list[Hunk]:
    hunks = []
    while lines and (header := HUNK_HEADER.match(lines[0])):
        lines.popleft()
        start, removed, added = int(header[1]), int(header[2] or 1), int(header[3] or 1)
        body = read_hunk_lines(lines, removed, added)
        if not body:
            raise bad_diff(f"the hunk {header[0]} of {path} does not have the lines it announces")
        hunks.append(Hunk(max(start - 1, 0) if removed else start, body))
    if not hunks:
        raise bad_diff(f"{path} has no hunk that starts with @@")
    return hunks


def read_hunk_lines(lines: deque[str], old_left: int, new_left: int) -> tuple[str, ...]:
    """Empty if the lines do not add up."""
    body: list[str] = []
    while lines and (old_left > 0 or new_left > 0):
        line = lines.popleft()
        line = line if line.strip("\r\n") else " " + line
        if line[0] not in " -+":
            return ()
        old_left -= line[0] != "+"
        new_left -= line[0] != "-"
        if lines and lines[0].startswith("\\"):
            lines.popleft()
            line = line.removesuffix("\n")
        body.append(line)
    if old_left != new_left or not 0 <= old_left <= MOST_TRIMMED_LINES:
        return ()
    if lines and re.match(r"\+(?!\+\+ )|-(?!-- |- ?$)", lines[0]):
        return ()
    return (*body, *[" \n"] * old_left)


def render_file(change: FileChange) -> list[str]:
    old, new = change.old or change.path, change.new or change.path
    lines = [f"diff --git a/{old} b/{new}\n"]
    mode = "100755" if change.executable else "100644"
    if not change.old:
        lines.append(f"new file mode {mode}\n")
    elif not change.new:
        lines.append("deleted file mode 100644\n")
    elif change.executable is not None:
        lines.append(f"old mode {'100644' if change.executable else '100755'}\nnew mode {mode}\n")
    if old != new:
        lines.append(f"rename from {old}\nrename to {new}\n")
    if change.hunks:
        lines += [name_line("--- ", "a/", change.old), name_line("+++ ", "b/", change.new)]
    growth = 0
    for hunk in change.hunks:
        removed, added = len(hunk.before), len(hunk.after)
        old_start, new_start = hunk.position + bool(removed), hunk.position + growth + bool(added)
        lines.append(f"@@ -{old_start},{removed} +{max(new_start, 0)},{added} @@\n")
        lines += [line if line.endswith("\n") else f"{line}\n{NO_NEWLINE}" for line in hunk.lines]
        growth += added - removed
    return lines


def name_line(marker: str, prefix: str, path: str | None) -> str:
    if path is None:
        return f"{marker}/dev/null\n"
    # A tab shows where a name with spaces ends.
    return f"{marker}{prefix}{path}" + ("\t\n" if " " in path else "\n")
