"""Wheels and a build's other files, as the API shows them."""

from datetime import datetime
from typing import Any

from ninja import Field, Schema

from builds.accounts.links import site_address
from builds.models.artifacts import Artifact


class Target(Schema):
    project: str
    variant: str
    python: str
    platform: str
    cpu: str
    cuda: str


class FileSummary(Schema):
    id: int
    filename: str
    url: str = Field(description="The download. It takes the same token, and Range.")
    sha256: str
    size: int
    build_id: int | None = Field(description="Null for an uploaded wheel.")
    created_at: datetime
    target: Target | None = Field(description="Null for a file that is no wheel.")
    version: str
    status: str = Field(description="verified, gpu-not-run, not-run-here or failed.")
    status_label: str
    published: bool
    yanked: bool
    yank_reason: str
    withdrawn: bool
    withdrawal_reason: str
    pinned: bool

    @staticmethod
    def resolve_url(artifact: Artifact, context: dict[str, Any]) -> str:
        return site_address(context["request"]) + artifact.download_url
