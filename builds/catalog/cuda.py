"""What each CUDA toolkit, cuDNN and compute capability goes with."""

from functools import cache

from builds.catalog.loading import Entry, Span, table
from builds.core import versions


class Toolkit(Entry):
    version: str
    gcc: str  # the newest host compilers that its nvcc accepts
    clang: str
    driver: str | None = None  # the Linux driver that it shipped with
    cudnn: str  # one that suits it
    kernel_clang: str = "0"  # the first that compiles kernels with it

    @property
    def oldest_driver(self) -> str | None:
        family: str | None = table("cuda")["family_drivers"].get(versions.first(self.version, 1))
        return family or self.driver

    @property
    def runs_on_older_drivers(self) -> bool:
        """Those of its own major version."""
        return versions.first(self.version, 1) in table("cuda")["family_drivers"]

    @property
    def capabilities(self) -> tuple[str, ...]:
        return tuple(name for name in capabilities() if compiles_for(self.version, name))


class Capability(Entry):
    name: str
    family: str
    cuda: Span
    clang: str = "0"  # the first that compiles for it without nvcc
    cudnn: str = "0"  # the first with kernels for it
    cudnn_dropped: str | None = None  # the first without them again
    is_embedded: bool = False  # only Jetson and Drive boards have it


class Cudnn(Entry):
    versions: Span
    cuda: Span


@cache
def toolkits() -> dict[str, Toolkit]:
    """By version, oldest first."""
    return {row["version"]: Toolkit(**row) for row in table("cuda")["toolkits"]}


def toolkit(version: str) -> Toolkit | None:
    return toolkits().get(versions.series(version))


def newest_toolkit_for(driver: str) -> str | None:
    """The newest that shipped with this Linux driver or an older one."""
    return versions.newest(
        one.version
        for one in toolkits().values()
        if one.driver and versions.at_least(driver, one.driver)
    )


@cache
def capabilities() -> dict[str, Capability]:
    return {row["name"]: Capability(**row) for row in table("cuda")["capabilities"]}


def compiles_for(cuda: str, capability: str) -> bool:
    known = capabilities().get(capability)
    return known is not None and versions.within(cuda, known.cuda)


def cudnn_has_dropped(cudnn: str, capability: str) -> bool:
    known = capabilities().get(capability)
    return bool(known and known.cudnn_dropped and versions.at_least(cudnn, known.cudnn_dropped))


@cache
def _cudnns() -> tuple[Cudnn, ...]:
    return tuple(Cudnn(**row) for row in table("cuda")["cudnn"])


def toolkits_for_cudnn(cudnn: str) -> str:
    """A span, empty for a cuDNN that never was. A bare major version stands for all of its own."""
    spans = [
        row.cuda
        for row in _cudnns()
        if versions.within(cudnn, row.versions) or versions.begins_with(row.versions, cudnn)
    ]
    return ", ".join(dict.fromkeys(spans))


def exact_entry(wanted: str, listed: tuple[str, ...]) -> str | None:
    """The newest entry of a hermetic list that `wanted` stands for: 12.5 is 12.5.1."""
    matching = (entry for entry in listed if versions.begins_with(entry, wanted))
    # 11.8.0 is listed as 11.8, and 9.3.0.75 as 9.3.0.
    shorter = (entry for entry in listed if versions.begins_with(wanted, entry))
    return versions.newest(matching) or versions.newest(shorter)
