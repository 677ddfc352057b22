from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Router, Schema

from builds.recipes.facts import WorkerFacts
from builds.web.overview import dashboard

router = Router(tags=["workers"])


class WorkerStatus(Schema):
    id: int = Field(alias="worker.id")
    name: str = Field(alias="worker.name")
    online: bool = Field(alias="worker.is_online")
    outdated: bool = Field(
        alias="worker.is_outdated", description="It gets only the builds that it understands."
    )
    last_contact_at: datetime = Field(alias="worker.last_contact_at")
    build_id: int | None = Field(None, alias="attempt.build_id", description="What it is running.")
    cpu_percent: float = Field(alias="worker.cpu_percent")
    memory_used_bytes: int = Field(alias="worker.memory_used_bytes")
    disk_use: dict[str, int] = Field(alias="worker.disk_use")
    facts: WorkerFacts = Field(alias="worker.facts")


@router.get("/workers", response=list[WorkerStatus])
def list_workers(request: HttpRequest) -> list[dashboard.WorkerRow]:
    """Those heard from in the last 30 days, online ones first."""
    return dashboard.worker_rows(dashboard.running_attempts())
