"""Whether a recipe can be built: `refuse` is known not to work, `warn` is untested or needs a
workaround. Memory, disk and installed tools are checked only for a worker that is given."""

from builds.recipes.checks.findings import Finding, Fix, Level, Report, Verdict
from builds.recipes.checks.resources import default_jobs
from builds.recipes.checks.rules import findings_for
from builds.recipes.checks.subject import Subject
from builds.recipes.checks.suggestions import with_fixes
from builds.recipes.facts import TreeFacts, WorkerFacts
from builds.recipes.hardware.description import Hardware
from builds.recipes.recipe import Recipe

__all__ = ["Finding", "Fix", "Level", "Report", "Verdict", "check", "default_jobs"]


def check(
    recipe: Recipe,
    worker: WorkerFacts | None = None,
    tree: TreeFacts | None = None,
    jobs: int | None = None,
    *,
    target: Hardware | None = None,
    find_fixes: bool = True,
) -> Report:
    """`worker` will build the wheel, and `target` will use it. Finding the fixes takes most of
    the time, so leave it out where nobody will see them."""
    subject = Subject(recipe, worker, tree, jobs, target)
    findings = findings_for(subject)
    if find_fixes:
        return Report.of(with_fixes(subject, findings))
    return Report.of(finding.model_copy(update={"fixes": ()}) for finding in findings)
