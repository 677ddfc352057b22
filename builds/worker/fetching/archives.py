"""Unpacks tar, zip and Debian archives without letting them write outside their folder."""

import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from builds.core.errors import BuildFailure
from builds.core.settings import MB, settings
from builds.worker.run_context import RunContext

MAX_ENTRIES = 1_000_000
AR_MAGIC = b"!<arch>\n"
AR_HEADER_BYTES = 60
DAMAGED = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, ValueError)


class BadArchive(BuildFailure):
    def __init__(self, archive: Path, cause: str) -> None:
        super().__init__(
            "bad-archive",
            f"{archive.name} cannot be unpacked: {cause}.",
            "Use a whole tar or zip archive whose paths all stay inside its own folder.",
        )


class _Budget:
    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.limit_mb = settings().max_unpacked_mb
        self.size = self.entries = 0

    def spend(self, name: str, size: int) -> None:
        self.context.check()
        self.size += size
        self.entries += 1
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"the path {name!r} leads outside it")
        if self.size > self.limit_mb * MB:
            raise ValueError(f"it holds more than TFWIZARD_MAX_UNPACKED_MB ({self.limit_mb})")
        if self.entries > MAX_ENTRIES:
            raise ValueError(f"it holds more than {MAX_ENTRIES:,} files")


def unpack(archive: Path, folder: Path, context: RunContext) -> None:
    try:
        with archive.open("rb") as stream:
            magic = stream.read(len(AR_MAGIC))
            if magic == AR_MAGIC:
                _unpack_tar(_deb_contents(stream), folder, _Budget(context))
            elif magic.startswith(b"PK"):
                _unpack_zip(archive, folder, _Budget(context))
            else:
                stream.seek(0)
                _unpack_tar(stream, folder, _Budget(context))
    except tarfile.ReadError as error:
        raise BadArchive(archive, "it is cut short, or is no tar or zip archive") from error
    except DAMAGED as error:
        raise BadArchive(archive, str(error)) from error


def top_folder(unpacked: Path, strip_prefix: str | None) -> Path:
    """What `strip_prefix` names; for None, the only folder at the top, if there is just one."""
    entries = sorted(unpacked.iterdir())
    if strip_prefix is None:
        alone = len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink()
        return entries[0] if alone else unpacked
    folder = (unpacked / strip_prefix).resolve()
    if not folder.is_dir() or not folder.is_relative_to(unpacked.resolve()):
        names = ", ".join(entry.name for entry in entries[:5])
        raise BuildFailure(
            "bad-strip-prefix",
            f"The archive has no folder {strip_prefix!r}. It begins with: {names}.",
            "Set the strip prefix to the archive's top folder.",
        )
    return folder


def _unpack_tar(stream: IO[bytes], folder: Path, budget: _Budget) -> None:
    def checked(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        budget.spend(member.name, member.size)
        return tarfile.data_filter(member, destination)

    with tarfile.open(fileobj=stream) as tar:
        tar.extractall(folder, filter=checked)


def _unpack_zip(archive: Path, folder: Path, budget: _Budget) -> None:
    links = {}
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            budget.spend(member.filename, member.file_size)
            mode = member.external_attr >> 16
            path = Path(zipped.extract(member, folder))
            if stat.S_ISLNK(mode):
                links[path] = path.read_bytes()[:4096].decode()
            elif mode & stat.S_IXUSR:
                path.chmod(0o755)
    # Links come last, so that nothing is written through one.
    for path, target in links.items():
        path.unlink()
        path.symlink_to(target)
    for path in links:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"the link {path.name!r} leads outside it")


def _deb_contents(stream: IO[bytes]) -> IO[bytes]:
    """A .deb is an `ar` archive, in which data.tar.* holds the files."""
    while header := stream.read(AR_HEADER_BYTES):
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            return io.BytesIO(stream.read(size))
        stream.seek(size + size % 2, io.SEEK_CUR)
    raise ValueError("it has no data.tar")
