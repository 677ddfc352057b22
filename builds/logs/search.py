"""Finds text in a whole log, whatever its case and colours."""

from collections.abc import Iterator
from dataclasses import dataclass

from builds.core.errors import BadInput
from builds.diagnosis.reading import TERMINAL_CODE
from builds.logs.lines import Log

QUERY_CHARACTERS = 200
READ_BYTES = 256 * 1024


@dataclass(frozen=True)
class Found:
    line: int
    position: int  # among the lines that match, from 1
    total: int


def search(log: Log, query: str, start: int = 0, *, backwards: bool = False) -> Found | None:
    """The nearest matching line after `start`, or before it. It goes round at either end."""
    if not 0 < len(query) <= QUERY_CHARACTERS or "\n" in query:
        raise BadInput("bad-search", f"Search for one line of 1 to {QUERY_CHARACTERS} characters.")
    total, last = 0, (0, 0)
    first = nearest = None
    for total, line in enumerate(_matching_lines(log, query.lower()), 1):
        last = (line, total)
        first = first or last
        if line < start if backwards else (line > start and not nearest):
            nearest = last
    if first is None:
        return None
    return Found(*(nearest or (last if backwards else first)), total)


def _matching_lines(log: Log, query: str) -> Iterator[int]:
    log.file.seek(0)
    number, reported, unfinished = 1, 0, b""
    while chunk := log.file.read(READ_BYTES):
        data = unfinished + chunk
        text = TERMINAL_CODE.sub(b"", data).decode(errors="replace").lower()
        if query in text:
            for line_number, line in enumerate(text.split("\n"), number):
                if query in line and line_number > reported:
                    reported = line_number
                    yield line_number
        number += chunk.count(b"\n")
        # The end of the last line is read again, so that a match may straddle two reads.
        unfinished = data[-8 * QUERY_CHARACTERS :].rpartition(b"\n")[2]
