"""Reads the compile commands that `bazel aquery` listed, and checks their CPU flags."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from builds.products.verification import MAX_FLAG_SETS, MAX_FLAGS, Check, CompileFlags, FlagSet

MACHINE_FLAG = re.compile(r"(?<![\w=/.-])(-m[a-z][\w.=+-]{0,90}|/arch:\w{1,90})", re.ASCII)
# The folder of the object file names its configuration. The listing's own `Configuration` field
# will not do: Bazel 0.24 to 0.28 gives the target's there for every action.
OBJECT_FOLDER = re.compile(r"bazel-out/([^/\s]+)/bin/\S*_objs/")
# Build tools compile the framework again, without the target's flags.
TOOL_CONFIGURATION = re.compile(r"host$|.*-exec(-|$)")
PARAMETER_FILE = re.compile(r"(?<![\w.])@\S+\.params")


def read(listing: Path) -> CompileFlags:
    """Counts the commands of the target configuration by their flags."""
    if not listing.is_file() or listing.is_symlink():
        return CompileFlags(
            unknown_because="Only Bazel 0.24 and later can list its compile commands."
        )
    with listing.open(encoding="utf-8", errors="replace") as lines:
        return count(lines)


def count(lines: Iterable[str]) -> CompileFlags:
    found: Counter[tuple[str, ...]] = Counter()
    reason = "Bazel listed no compile command of the wheel's core."
    for command in _commands(lines):
        folder = OBJECT_FOLDER.search(command)
        if PARAMETER_FILE.search(command):
            reason = "The compiler takes its options from files, which Bazel does not list."
        elif folder and not TOOL_CONFIGURATION.match(folder[1]):
            found[tuple(MACHINE_FLAG.findall(command))[-MAX_FLAGS:]] += 1
    sets = [FlagSet(flags=flags, commands=n) for flags, n in found.most_common(MAX_FLAG_SETS)]
    return CompileFlags(sets=tuple(sets), unknown_because="" if sets else reason)


def check_cpu(seen: CompileFlags, wanted: Iterable[str]) -> tuple[Check, tuple[str, ...]]:
    """The check, and the flags by which to label the wheel: those of its commonest command.

    A BUILD file may give a few sources flags of their own, so most commands must have `wanted`.
    """
    if not seen.sets:
        return Check.of("cpu-flags", "skipped", seen.unknown_because), seen.assumed
    wanted = tuple(wanted)
    total = sum(each.commands for each in seen.sets)
    right = [each for each in seen.sets if set(wanted) <= set(each.flags)]
    applied = sum(each.commands for each in right)
    if applied * 2 <= total:
        detail = (
            f"{total - applied} of {total} compile commands lack {' '.join(wanted)}, "
            "so the wheel is not for that CPU."
        )
        commonest_wrong = next(each for each in seen.sets if each not in right)
        return Check.of("cpu-flags", "failed", detail), commonest_wrong.flags
    flags = right[0].flags
    detail = (
        f"{right[0].commands} of {total} compile commands have: {' '.join(flags) or 'no CPU flag'}"
    )
    levels = [flag for flag in flags if flag.startswith(("-march=", "-mcpu=", "/arch:"))]
    if wanted and levels and levels[-1] not in wanted:
        detail += f". The later {levels[-1]} decides, and the wheel is labelled by it."
        return Check.of("cpu-flags", "noted", detail), flags
    return Check.of("cpu-flags", "passed", detail), flags


def _commands(lines: Iterable[str]) -> Iterator[str]:
    """An action is a heading, then its fields. Only `Command Line` goes on over several lines."""
    command: list[str] = []
    for line in lines:
        if command and re.match(r"action |#|  [A-Z][\w ]*: |\s*$", line):
            yield "".join(command)
            command = []
        if command or line.startswith("  Command Line: "):
            command.append(line)
    if command:
        yield "".join(command)
