"""A build and its attempts, as the API shows them."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema

from builds import diagnosis, queueing
from builds.accounts.links import site_address
from builds.history import estimates, explanations
from builds.models import Attempt, Build, State
from builds.models.artifacts import Artifact
from builds.plans.steps import Plan, Stage
from builds.protocol.events import Locks, Progress, Recovered
from builds.recipes.checks import Finding
from builds.recipes.recipe import Recipe
from builds.web.api.file_shapes import FileSummary

Context = dict[str, Any]


class Diagnosis(diagnosis.Diagnosis):
    """The checks have a Finding too, and OpenAPI has one namespace."""


def diagnoses(findings: list[diagnosis.Diagnosis]) -> list[dict[str, Any]]:
    return [finding.model_dump() for finding in findings]


class StageTime(Schema):
    stage: Stage
    started_at: datetime
    finished_at: datetime | None
    log_offset: int


class TimeRemaining(Schema):
    least_seconds: int
    most_seconds: int
    basis: str


class AttemptSummary(Schema):
    number: int
    worker: str = Field(alias="worker.name")
    state: State
    verifies_only: bool = Field(description="It repeats the verification of an earlier attempt.")
    stage: str
    stages: list[StageTime]
    progress: Progress | None
    remaining: TimeRemaining | None
    cache_hits: int | None
    cache_executed: int | None
    recoveries: list[Recovered]
    started_at: datetime
    finished_at: datetime | None
    log_size: int
    log_removed: bool

    @staticmethod
    def resolve_remaining(attempt: Attempt) -> dict[str, Any] | None:
        if not (estimate := estimates.time_remaining(attempt)):
            return None
        return {
            "least_seconds": round(estimate.least.total_seconds()),
            "most_seconds": round(estimate.most.total_seconds()),
            "basis": estimate.basis,
        }


class AttemptDetail(AttemptSummary):
    code: str
    message: str
    remedy: str
    source: str
    samples: list[Progress]
    locks: Locks
    plan: Plan | None
    diagnosis: list[Diagnosis]

    @staticmethod
    def resolve_diagnosis(attempt: Attempt) -> list[dict[str, Any]]:
        return diagnoses(explanations.findings(attempt))


class BuildSummary(Schema):
    id: int
    url: str = Field(description="Its page.")
    state: State
    owner: str = Field(alias="owner.username")
    release: str
    package: str
    platform: str
    python: str
    cpu: str
    cuda: str = Field(description="Empty for a CPU build.")
    group: str = Field(description="The key of its matrix, if it is a cell of one.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    code: str = Field(description="Why it did not succeed.")

    @staticmethod
    def resolve_url(build: Build, context: Context) -> str:
        return site_address(context["request"]) + build.get_absolute_url()


class Waiting(Schema):
    position: int
    reason: str
    needs_worker: bool


class BuildDetail(BuildSummary):
    recipe: Recipe
    source: str = Field(description="sha256:... or git:<commit>, once it is known.")
    jobs: int | None
    until: Stage
    overruled: bool
    findings: list[Finding] = Field(description="What the checks said at submission.")
    parent_id: int | None
    pinned: bool
    cancel_requested: bool
    message: str
    remedy: str
    waiting: Waiting | None
    attempt: AttemptSummary | None = Field(alias="latest_attempt", description="The latest.")
    diagnosis: list[Diagnosis] = Field(description="The root cause first.")
    files: list[FileSummary]

    @staticmethod
    def resolve_waiting(build: Build) -> queueing.Waiting | None:
        return queueing.waiting(build) if build.state == State.QUEUED else None

    @staticmethod
    def resolve_diagnosis(build: Build) -> list[dict[str, Any]]:
        attempt = build.latest_attempt
        return diagnoses(explanations.findings(attempt)) if attempt else []

    @staticmethod
    def resolve_files(build: Build) -> list[Artifact]:
        return list(build.artifacts.select_related("target").order_by("pk"))
