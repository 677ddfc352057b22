"""Copies a wheel's members in one pass, which also checks and hashes them."""

import base64
import copy
import csv
import hashlib
import io
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from isal import igzip_lib, isal_zlib
from wheel.wheelfile import WheelFile

from builds.products.wheels import glibc
from builds.products.wheels.archive import CHUNK

ZIP64_FROM = 2**30
OnProgress = Callable[[float], None]  # is told the share that is done, and may raise to stop it
Row = tuple[str, str, str]  # of RECORD: name, hash and size


class Copier:
    def __init__(
        self,
        source: WheelFile,
        target: zipfile.ZipFile,
        on_progress: OnProgress,
        scratch: Path | None,
    ) -> None:
        """With `scratch`, it also learns which glibc the libraries need."""
        self.source, self.target = source, target
        self.on_progress, self.scratch = on_progress, scratch
        self.glibc = self._done = 0
        self._total = sum(member.file_size for member in source.infolist())
        record = io.StringIO(source.read(source.record_path).decode(), newline="")
        self._recorded = {name: hashed for name, hashed, _ in csv.reader(record)}

    def copy(self, member: zipfile.ZipInfo, name: str) -> Row:
        entry = new_entry(name)
        entry.external_attr = member.external_attr
        if member.compress_type == zipfile.ZIP_DEFLATED:
            digest = self._copy_compressed(member, entry)
            row = record_row(entry, digest)
            if row[1] != self._recorded.get(member.filename):
                with self.source.open(member) as content:  # raises, unless the algorithm differs
                    while content.read(CHUNK):
                        pass
            return row
        # Whoever stored it as it is had a reason, and deflating takes minutes.
        entry.compress_type, entry.file_size = zipfile.ZIP_STORED, member.file_size
        with self.source.open(member) as content, self.target.open(entry, "w") as stream:
            digest = self._digest(_copied(content, stream))
        return record_row(entry, digest)

    def _copy_compressed(self, member: zipfile.ZipInfo, entry: zipfile.ZipInfo) -> bytes:
        """Compressing TensorFlow's libraries again would take minutes.

        zipfile cannot copy a member, so its bytes are stored, and then given their true header.
        """
        as_stored = copy.copy(member)
        as_stored.compress_type, as_stored.file_size = zipfile.ZIP_STORED, member.compress_size
        del as_stored.CRC  # which is of the inflated bytes
        is_large = max(member.file_size, member.compress_size) >= ZIP64_FROM
        entry.compress_type = zipfile.ZIP_STORED
        with (
            zipfile.ZipFile.open(self.source, as_stored) as raw,
            self.target.open(entry, "w", force_zip64=is_large) as stream,
        ):
            digest = self._digest(_inflated(member, _copied(raw, stream)))
        entry.compress_type, entry.CRC = member.compress_type, member.CRC
        entry.file_size = member.file_size
        assert self.target.fp
        self.target.fp.seek(entry.header_offset)
        self.target.fp.write(entry.FileHeader(is_large))
        return digest

    def _digest(self, chunks: Iterable[bytes]) -> bytes:
        digest, library = hashlib.sha256(), None
        with ExitStack() as stack:
            for number, chunk in enumerate(chunks):
                if not number and self.scratch and chunk.startswith(glibc.ELF):
                    library = stack.enter_context(tempfile.TemporaryFile(dir=self.scratch))
                if library:
                    library.write(chunk)
                digest.update(chunk)
                self._done += len(chunk)
                self.on_progress(self._done / self._total)
            if library:
                self.glibc = max(self.glibc, glibc.needed_by(library))
        return digest.digest()


def _copied(source: IO[bytes], target: IO[bytes]) -> Iterator[bytes]:
    while chunk := source.read(CHUNK):
        target.write(chunk)
        yield chunk


def _inflated(member: zipfile.ZipInfo, compressed: Iterable[bytes]) -> Iterator[bytes]:
    """zlib, which zipfile uses, takes twice as long as ISA-L, and this is most of the work."""
    inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_DEFLATE)
    size = crc = 0
    for data in compressed:
        unread = data
        while not inflater.eof and (unread or not inflater.needs_input):
            chunk, unread = inflater.decompress(unread, CHUNK), b""
            size, crc = size + len(chunk), isal_zlib.crc32(chunk, crc)
            if size > member.file_size:
                raise zipfile.BadZipFile(f"{member.filename} is larger than it claims")
            if chunk:
                yield chunk
    if (inflater.eof, size, crc) != (True, member.file_size, member.CRC):
        raise zipfile.BadZipFile(f"{member.filename} is damaged")


def new_entry(name: str) -> zipfile.ZipInfo:
    """Neither the clock nor the operating system may show in the bytes."""
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def record_row(entry: zipfile.ZipInfo, digest: bytes) -> Row:
    encoded = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
    return entry.filename, f"sha256={encoded}", str(entry.file_size)
