"""All that the pages say about a draft: its recipe, and what the checks make of that."""

from dataclasses import dataclass

from builds import catalog, queueing
from builds.core.errors import BadInput
from builds.models import Draft, Worker
from builds.plans.steps import Install, Plan
from builds.queueing import uploads
from builds.recipes import changes, lookup, source_roots
from builds.recipes.checks import Report
from builds.recipes.recipe import Recipe
from builds.web.wizard import answers as answering
from builds.web.wizard import drafts


@dataclass(frozen=True)
class Assessment:
    draft: Draft
    recipe: Recipe
    jobs: int | None
    problems: dict[str, str]  # no one can overrule these
    unused: dict[str, str]
    report: Report
    worker: Worker | None  # the one that the checks judged

    @property
    def evidence(self) -> catalog.Evidence:
        return lookup.evidence(self.recipe)

    @property
    def refusal_codes(self) -> str:
        return " ".join(sorted(finding.code for finding in self.report.refusals))


def assess(draft: Draft) -> Assessment:
    outcome = answering.read(draft.answers)
    recipe = outcome.recipe
    report, worker = queueing.judge(recipe, outcome.jobs, target=draft.target)
    problems = outcome.problems | _out_of_reach(recipe)
    return Assessment(draft, recipe, outcome.jobs, problems, outcome.unused, report, worker)


def _out_of_reach(recipe: Recipe) -> dict[str, str]:
    parts: dict[str, dict[str, object]] = {
        "source": {"overrides": (), "graph": None},
        "overrides": {"source": "upstream", "graph": None},
        "graph": {"source": "upstream", "overrides": ()},
    }
    problems = {}
    for key, without_the_rest in parts.items():
        part = recipe.model_copy(update=without_the_rest)
        try:
            source_roots.require_allowed(part)
            uploads.require_present(part)
        except BadInput as error:
            problems[key] = str(error)
    return problems


def apply_fix(draft: Draft, chosen: str) -> str:
    """`chosen` is a finding's code and a fix's label, as "code:label". Returns the label."""
    now = assess(draft)
    offered = {f"{one.code}:{fix.label}": fix for one in now.report.findings for fix in one.fixes}
    if chosen not in offered:
        raise BadInput("stale-fix", "The answers have changed, and that fix no longer applies.")
    fix = offered[chosen]
    recipe, jobs = changes.apply(now.recipe, fix.changes), fix.jobs or now.jobs
    drafts.change(draft, lambda answers: answering.moved_to(answers, recipe, jobs))
    return fix.label


def licence_in(plan: Plan) -> str | None:
    """The address of the terms that a tool of this plan comes under."""
    return next((s.licence for s in plan.steps if isinstance(s, Install) and s.licence), None)
