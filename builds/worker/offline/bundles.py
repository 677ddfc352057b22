"""Offline bundles: the cache entries that a recipe needs, in one tar file with their checksums."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from builds.core.errors import BadInput, BuildFailure
from builds.core.folders import cache_folder
from builds.core.values import Value
from builds.recipes.recipe import Recipe
from builds.worker.fetching import archives
from builds.worker.offline import bundled
from builds.worker.run_context import RunContext
from builds.worker.storage import cache, workspace
from builds.worker.tools import conda

BUNDLE_FORMAT = 1
MANIFEST = "manifest.json"
# Tools and unpacked archives are left out: they are made again from these.
ENTRY = r"(downloads|locks|pins|wheelhouses|git-refs)/[0-9a-f]+|trees/git-[0-9a-f]+"
COMPILE = "compile"  # what Bazel and its pip downloaded
# These answer "which version?", so the bundle's answer must replace one whose files are not here.
CHOICES = ("locks", "pins", "git-refs")


class BundleManifest(Value):
    format: int = BUNDLE_FORMAT
    recipe: Recipe
    machine: str
    addresses: tuple[str, ...]
    checksums: dict[Annotated[str, Field(pattern=f"^({ENTRY}|{COMPILE})$")], str]


def write(
    out: Path,
    recipe: Recipe,
    folders: dict[str, Path],
    addresses: Collection[str],
    context: RunContext,
) -> None:
    """`folders` are the cache's entries by name, and COMPILE."""
    checksums = {name: cache.sha256_of_tree(folders[name], context) for name in sorted(folders)}
    manifest = BundleManifest(
        recipe=recipe,
        machine=conda.MACHINE,
        addresses=tuple(sorted(addresses)),
        checksums=checksums,
    )
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".bundle-") as scratch:
        pending, described = Path(scratch, "bundle.tar"), Path(scratch, MANIFEST)
        described.write_text(manifest.model_dump_json(indent=1))
        with tarfile.open(pending, "w") as tar:
            tar.add(described, MANIFEST)
            for name in checksums:
                context.check()
                tar.add(folders[name], name)
        pending.replace(out)


def load(bundle: Path, context: RunContext) -> BundleManifest:
    """Nothing enters the cache until the whole bundle has matched its checksums."""
    with _unpacked(bundle, context) as staged:
        manifest = _manifest(bundle, staged)
        for name, expected in manifest.checksums.items():
            folder = staged / name
            if not folder.is_dir() or cache.sha256_of_tree(folder, context) != expected:
                raise _damaged(bundle, f"{name} does not match its checksum")
        entries = [name for name in manifest.checksums if name != COMPILE]
        for name in entries:
            _adopt(name, staged / name, context)
        if COMPILE in manifest.checksums:
            _merge(staged / COMPILE, workspace.shared_compile_cache())
    record = bundled.records_folder() / cache.key(manifest.checksums)
    record.mkdir(parents=True, exist_ok=True)
    (record / "entries").write_text("".join(f"{name}\n" for name in entries))
    (record / "addresses").write_text("".join(f"{url}\n" for url in manifest.addresses))
    return manifest


@contextmanager
def _unpacked(bundle: Path, context: RunContext) -> Iterator[Path]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    staged = Path(tempfile.mkdtemp(prefix=".bundle-", dir=cache_folder()))
    try:
        try:
            archives.unpack(bundle, staged, context)
        except BuildFailure as error:
            raise BadInput("bad-bundle", error.message, "Copy the bundle again.") from error
        yield staged
    finally:
        cache.remove_tree(staged)


def _manifest(bundle: Path, staged: Path) -> BundleManifest:
    try:
        text = (staged / MANIFEST).read_bytes()
        if _Versioned.model_validate_json(text).format > BUNDLE_FORMAT:
            message = f"{bundle.name} was made by a newer tfwizard."
            raise BadInput("bad-bundle", message, "Upgrade this one.")
        manifest = BundleManifest.model_validate_json(text)
    except (OSError, ValidationError) as error:
        raise _damaged(bundle, f"it has no readable {MANIFEST}") from error
    if manifest.machine != conda.MACHINE:
        raise BadInput(
            "bad-bundle",
            f"{bundle.name} holds tools for {manifest.machine}, and this is {conda.MACHINE}.",
            "Make the bundle on the same kind of machine.",
        )
    return manifest


class _Versioned(Value):
    format: int


def _damaged(bundle: Path, cause: str) -> BadInput:
    message = f"{bundle.name} is damaged, or is no bundle: {cause}."
    return BadInput("bad-bundle", message, "Copy it again, or make it with `tfwizard mirror`.")


def _adopt(name: str, staged: Path, context: RunContext) -> None:
    kind, _, key = name.partition("/")
    if kind == "git-refs":
        (staged / "bundled").touch()
    entry = cache.entry(kind, key, lambda new: _move_contents(staged, new), context)
    if kind in CHOICES:
        _move_contents(staged, entry)
        if kind in cache.CHECKSUMMED:
            cache.write_checksums(entry, entry)


def _move_contents(source: Path, destination: Path) -> None:
    for path in source.iterdir():
        path.replace(destination / path.name)


def _merge(source: Path, destination: Path) -> None:
    """File by file, as a running build may be reading the destination."""
    for parent, _, names in os.walk(source):
        folder = destination / Path(parent).relative_to(source)
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.move(Path(parent, name), folder / name)
