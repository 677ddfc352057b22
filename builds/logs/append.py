"""Growing a file from pieces that may arrive twice, or out of order."""

import os
from pathlib import Path


def append_at(path: Path, offset: int, data: bytes) -> int:
    """Adds the part of `data` that is new, and returns the file's size.

    A piece that would leave a gap adds nothing. No lock is needed: two requests that overlap
    write the same bytes to the same places.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        size = file.seek(0, os.SEEK_END)
        if offset <= size:
            size += file.write(memoryview(data)[size - offset :])
        return size
