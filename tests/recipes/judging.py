"""Short ways to make a recipe and a worker, and to ask the checks."""

from builds.recipes.checks import check
from builds.recipes.facts import WorkerFacts
from builds.recipes.resolve import resolve

GIB = 1024**3


def recipe(tensorflow, **keys):
    return resolve({"tensorflow": tensorflow, **keys})


def worker(**changes):
    facts = {
        "platform": "linux-x86_64",
        "cpu": "haswell",
        "cores": 8,
        "memory_bytes": 32 * GIB,
        "free_disk_bytes": 200 * GIB,
        "system_compiler": "gcc-12.2",
        "compilers": {"gcc-12.2": "/usr/bin/gcc"},
        "programs": ("git",),
        "has_debian_mirror": True,
        "has_npm_registry": True,
    }
    return WorkerFacts(**facts | changes)


def levels(*arguments, **options):
    report = check(*arguments, **options, find_fixes=False)
    return {finding.code: finding.level for finding in report.concerns}


def finding(code, *arguments, **options):
    return {one.code: one for one in check(*arguments, **options).concerns}[code]
