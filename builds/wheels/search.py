"""Finding wheels. Hardware is judged once for each target, never for each wheel."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from builds.errors import BadInput
from builds.models import Artifact, Target
from builds.recipes import catalog, versions
from builds.recipes.hardware import Hardware
from builds.recipes.typed.capabilities import capabilities
from builds.recipes.typed.plain import Unreadable
from builds.wheels import fit

NO_GPU, ANY_GPU = "none", "any"
COLUMNS = ("project", "python", "platform", "variant")


@dataclass(frozen=True)
class Filters:
    project: str = ""
    release: str = ""  # 2.15 stands for 2.15.1 too
    python: str = ""
    cpu: str = ""  # a -march name: the wheels that run on it
    gpu: str = ""  # NO_GPU, ANY_GPU, or a capability: the wheels that run on it
    platform: str = ""
    variant: str = ""
    unpublished: bool = False  # those too


def wheels(filters: Filters, hardware: Hardware | None = None) -> QuerySet[Artifact]:
    """Newest first."""
    found = Artifact.objects.select_related("target").exclude(version="")
    if not filters.unpublished:
        found = found.filter(published=True)
    if release := _clean(filters.release).removeprefix("v"):
        found = found.filter(
            Q(version__startswith=f"{release}.") | Q(version__startswith=f"{release}+")
        )
    if hardware or filters.cpu or filters.gpu or any(getattr(filters, name) for name in COLUMNS):
        targets = _targets(filters)
        if hardware:
            runs = {each for each in _demands(targets) if fit.judge(each, hardware).runs}
            targets = [target for target in targets if target.demands in runs]
        found = found.filter(target__in=[target.pk for target in targets])
    return found


def other_files() -> QuerySet[Artifact]:
    return Artifact.objects.filter(target=None)


def by_checksum(sha256: str) -> QuerySet[Artifact]:
    """An uploaded wheel is also known by the checksum that it had before it was labelled."""
    sha256 = _clean(sha256)
    named = Artifact.objects.filter(Q(sha256=sha256) | Q(original_sha256=sha256))
    return named.exclude(target=None) if sha256 else named.none()


def obstacles(filters: Filters, hardware: Hardware) -> list[str]:
    """Why the other wheels do not run on this machine, the commonest reason first."""
    verdicts = (fit.judge(each, hardware) for each in _demands(_targets(filters)))
    counts = Counter(verdict.problems[0] for verdict in verdicts if verdict.problems)
    return sorted(counts, key=lambda reason: (-counts[reason], reason))


def values_of(column: str) -> list[str]:
    values = Target.objects.values_list(column, flat=True).distinct()
    return sorted(values, key=lambda value: (versions.numbers(value), value))


def _demands(targets: list[Target]) -> set[fit.Demands]:
    return {target.demands for target in targets}


def _targets(filters: Filters) -> list[Target]:
    wanted = {name: _clean(getattr(filters, name)) for name in COLUMNS}
    targets = list(Target.objects.filter(**{name: text for name, text in wanted.items() if text}))
    suitable = _demands(targets)
    if filters.cpu:
        machine = _machine_with(filters.cpu)
        suitable = {
            each
            for each in suitable
            if catalog.cpu(each.cpu) and not any(fit.host_problems(each, machine))
        }
    if gpu := _clean(filters.gpu):
        suitable = {each for each in suitable if bool(each.cuda) == (gpu != NO_GPU)}
        for capability in () if gpu in (NO_GPU, ANY_GPU) else _capabilities(gpu):
            suitable = {each for each in suitable if not fit.capability_problem(each, capability)}
    return [target for target in targets if target.demands in suitable]


def _machine_with(name: str) -> Hardware:
    """A real CPU of one level has all that the common ones below it have, such as PCLMUL."""
    cpu = catalog.cpu(_clean(name))
    if cpu is None:
        raise BadInput("unknown-cpu", f"{name[:60]!r} is no CPU.", "Use a name such as x86-64-v3.")
    lower = [
        other.flags
        for other in catalog.cpus().values()
        if other.is_common and other.level and other.level < (cpu.level or 0)
    ]
    return Hardware(arch=cpu.arch, cpu_flags=tuple(cpu.flags.union(*lower)))


def _capabilities(typed: str) -> tuple[str, ...]:
    try:
        return capabilities(typed)
    except Unreadable as error:
        raise BadInput("unknown-gpu", error.message, "Use none, any or a capability.") from error


def _clean(typed: str) -> str:
    return typed.replace("\0", "").strip().lower()
