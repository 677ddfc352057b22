"""What wheel is wanted: a frozen value with every default filled in."""

import hashlib
import json
from typing import Any, Literal

from builds import catalog
from builds.core.values import Value

RECIPE_FORMAT = 1

Encoding = Literal["utf-8", "latin-1"]


class GitSource(Value):
    git: str
    ref: str


class ArchiveSource(Value):
    archive: str
    sha256: str


class FolderSource(Value):
    folder: str


Source = Literal["upstream", "debian"] | GitSource | ArchiveSource | FolderSource


class Cuda(Value):
    version: str
    cudnn: str
    capabilities: tuple[str, ...]  # dotted, in ascending order
    compiler: Literal["nvcc", "clang"] = "nvcc"
    path: str | None = None  # a toolkit installed on the worker, in place of one we install


class OldestSystem(Value):
    glibc: str = "2.28"
    glibcxx: str = "3.4.25"


class Upload(Value):
    """A user's file, known by its content so that a recipe means the same everywhere."""

    name: str
    sha256: str


class UserPatch(Value):
    name: str
    diff: str
    # A patch is bytes. Where those are not UTF-8, each character of `diff` stands for one byte.
    encoding: Encoding = "utf-8"


class Override(Value):
    """Replaces one named dependency. Without a URL, the archive is an upload with that checksum."""

    name: str
    sha256: str  # empty for a URL whose checksum is not published: the first one seen stands
    url: str | None = None
    strip_prefix: str = ""


class Recipe(Value):
    format: int = RECIPE_FORMAT
    tensorflow: str
    package: catalog.PackageName
    platform: catalog.PlatformName  # the target
    route: catalog.Route = "bazel"
    source: Source
    python: str
    bazel: str | None  # None on a route without Bazel
    compiler: str
    cpu: str
    features: dict[str, bool]  # exactly those that the release offers
    cuda: Cuda | None = None
    oldest_system: OldestSystem = OldestSystem()
    cxx_standard: str | None = None
    cxx11_abi: bool | None = None
    compiler_flags: tuple[str, ...] = ()
    bazel_flags: tuple[str, ...] = ()
    cures: dict[str, bool] = {}  # of the known failures that it meets; a missing one is on
    fixes: tuple[str, ...] = ()  # cures to apply although their failure is not expected
    patches: tuple[UserPatch, ...] = ()
    overrides: tuple[Override, ...] = ()
    ios_architectures: tuple[str, ...] = ()
    graph: Upload | None = None  # for selective registration

    def as_data(self) -> dict[str, Any]:
        """The shape of a recipe file, which is also how a recipe is stored."""
        return self.model_dump(mode="json")

    @property
    def release(self) -> catalog.Release:
        return catalog.release(self.tensorflow)

    @property
    def product(self) -> catalog.Product:
        return catalog.product(self.package)

    @property
    def target(self) -> catalog.Platform:
        return catalog.platform(self.platform)

    @property
    def digest(self) -> str:
        # Defaults are left out, so that a key added later does not change stored hashes.
        data = self.model_dump(mode="json", exclude_defaults=True)
        return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()

    @property
    def runs_own_code(self) -> bool:
        """Whether the user supplied code, whose results must stay out of the shared cache."""
        own_source = not isinstance(self.source, str)
        extras = (self.patches, self.overrides, self.compiler_flags, self.bazel_flags)
        return own_source or any(extras)
