"""The first step: the release, the package and the Python, and where the source comes from."""

from typing import get_args

from builds import catalog
from builds.catalog import Route
from builds.core import versions
from builds.recipes import source_roots
from builds.web.wizard.answers import ROUTE_NAMES
from builds.web.wizard.questions import Asker, Option, Question, Section, plain_options


def sections(ask: Asker) -> list[Section]:
    pythons = reversed(ask.release.pythons(ask.recipe.platform))
    python = ask.select(
        "python",
        "Python",
        "A wheel works with one version of Python. The list has those tested with this release.",
        plain_options(pythons, "Python {}"),
    )
    return [
        Section("What to build", [_release(ask), _package(ask), python, _platform(ask)]),
        Section("Source", _source(ask)),
        Section("More", [_route(ask)], is_folded=True),
    ]


def _release(ask: Asker) -> Question:
    options = []
    for release in reversed(catalog.releases()):
        for version in reversed(release.versions):
            mark = catalog.release_evidence(version, ask.recipe.package, ask.recipe.platform).mark
            group = f"TensorFlow {versions.major(version)}"
            options.append(Option(version, f"{version} · {mark}", group=group))
    help = (
        "The word after each release says how far it has been tried. Choose Other for a release "
        "candidate, a newer release or master."
    )
    return ask.select("tensorflow", "Release", help, options, default="")


def _package(ask: Asker) -> Question:
    options = []
    for package, row in catalog.packages().items():
        first = next(one for one in catalog.releases() if package in one.packages)
        why_not = None if package in ask.release.packages else f"It arrived in {first.series}."
        options.append(Option(package, package, row.help, why_not))
    return ask.radio("package", "Package", "The name under which pip installs it.", options)


def _platform(ask: Asker) -> Question:
    options = [
        Option(name, platform.label, why_not=_outside(ask, platform.releases))
        for name, platform in catalog.platforms().items()
    ]
    help = "Where the result will run. A worker of that kind builds it, or an exported script does."
    return ask.select("platform", "Platform", help, options, takes_other=False)


def _route(ask: Asker) -> Question:
    options = []
    route: Route
    for route in get_args(Route):
        support = catalog.route_support(route)
        why_not = _outside(ask, support.releases)
        if not catalog.covers(support.platforms, ask.recipe.platform):
            why_not = f"Not for {ask.recipe.platform}."
        options.append(Option(route, ROUTE_NAMES[route].removeprefix("the "), why_not=why_not))
    help = "Upstream built Windows with CMake until 1.10, and iOS with a Makefile."
    return ask.select("route", "Build system", help, options, takes_other=False)


def _outside(ask: Asker, span: str) -> str | None:
    is_within = versions.within(ask.recipe.tensorflow, span)
    return None if is_within else f"Only in {versions.describe(span)}."


def _source(ask: Asker) -> list[Question]:
    roots = source_roots.configured()
    options = [
        Option("upstream", "Upstream's archive"),
        Option("debian", "Debian's source package", why_not=_outside(ask, catalog.DEBIAN_VERSION)),
        Option("git", "A git branch, tag or commit"),
        Option("archive", "An archive of my own"),
        Option(
            "folder",
            "A folder on the worker",
            why_not=None if roots else "An admin has to allow one, in TFWIZARD_SOURCE_ROOTS.",
        ),
    ]
    is_master = "source" not in ask.answers and ask.recipe.source != "upstream"
    default = "upstream's master branch" if is_master else options[0].label
    help = "Debian's package needs no GitHub. A tree's own .bazelversion is followed."
    kind = ask.select("source", "Origin", help, options, default=default, takes_other=False)
    details = {
        "git": [
            ask.text("source.git", "Repository", "Its address.", default=f"{catalog.UPSTREAM}.git"),
            ask.text("source.ref", "Ref", "Choose the nearest release above, for its questions."),
        ],
        "archive": [
            ask.text("source.archive", "Address", "A tar or zip archive of the whole tree."),
            ask.text("source.sha256", "SHA-256", "The download is refused if it differs."),
        ],
        "folder": [
            ask.text("source.folder", "Folder", f"It is copied. Allowed: {', '.join(roots)}.")
        ],
    }
    return [kind, *details.get(kind.value, [])]
