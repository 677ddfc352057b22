"""One recipe for several Pythons, CPUs and CUDA versions."""

from datetime import datetime

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status

from builds.accounts.access import signed_in
from builds.models import Matrix
from builds.queueing import matrix
from builds.recipes.recipe import Recipe
from builds.web.api.auth import BUILDER
from builds.web.api.build_shapes import BuildSummary
from builds.web.api.given import RecipeRequest, SubmissionRequest

router = Router(tags=["matrices"])


class MatrixDraft(RecipeRequest):
    pythons: list[str] = Field([], description="An empty list keeps the recipe's own value.")
    cpus: list[str] = []
    cudas: list[str] = Field([], description="Versions, and `none` for a build without.")

    @property
    def axes(self) -> matrix.Axes:
        return matrix.Axes(self.pythons, self.cpus, self.cudas)


class MatrixRequest(MatrixDraft, SubmissionRequest):
    pass


class MatrixCell(Schema):
    python: str
    cpu: str
    cuda: str
    verdict: str
    reasons: list[str]
    build: BuildSummary | None
    is_new: bool = Field(description="The matrix queued this build, and found no equal one.")


class MatrixDetail(Schema):
    key: str
    owner: str = Field(alias="owner.username")
    created_at: datetime
    recipe: Recipe
    cells: list[MatrixCell]

    @staticmethod
    def resolve_cells(stored: Matrix) -> list[matrix.Cell]:
        return matrix.cells_of(stored)


@router.post("/matrices/preview", response=list[MatrixCell], auth=BUILDER)
def preview_matrix(request: HttpRequest, wanted: MatrixDraft) -> list[matrix.Cell]:
    """Each cell's verdict, and its equal build if there is one. Nothing is queued."""
    recipe, jobs = wanted.resolved()
    return matrix.preview(recipe, wanted.axes, jobs)


@router.post("/matrices", response={201: MatrixDetail}, auth=BUILDER)
def submit_matrix(request: HttpRequest, wanted: MatrixRequest) -> Status[Matrix]:
    """Doomed cells are left out, with their reasons."""
    recipe, jobs = wanted.resolved()
    stored = matrix.submit(
        recipe,
        wanted.axes,
        signed_in(request),
        jobs=jobs,
        overruled=wanted.force,
        licence_accepted=wanted.licence_accepted,
        rebuild=wanted.rebuild,
    )
    return Status(201, stored)


@router.get("/matrices/{slug:key}", response=MatrixDetail)
def read_matrix(request: HttpRequest, key: str) -> Matrix:
    return get_object_or_404(Matrix, key=key)
