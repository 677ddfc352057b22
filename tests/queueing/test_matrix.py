import pytest
from django.db import OperationalError, connection

from builds import queueing
from builds.core.errors import BadInput
from builds.models import Build, Matrix
from builds.queueing import matrix
from builds.queueing.matrix import Axes
from builds.recipes.resolve import resolve

pytestmark = pytest.mark.unit

BASE = resolve({"tensorflow": "2.15", "features": {"mkl": True}})


def test_each_cell_is_the_recipe_with_its_three_values(db):
    axes = Axes(["3.10", "py311", "3.11"], ["AVX2", "x86-64"], ["none", "12.2", "11.8"])
    cells = {(cell.python, cell.cpu, cell.cuda): cell for cell in matrix.preview(BASE, axes)}
    assert len(cells) == 12
    for (python, cpu, cuda), cell in cells.items():
        data = {"python": python, "cpu": cpu, "cuda": cuda, "features": {"mkl": True}}
        assert cell.recipe == resolve({"tensorflow": "2.15"} | data)


def test_a_cell_without_cuda_drops_what_needs_it_and_another_cuda_gets_its_own_cudnn(db):
    cuda = {"version": "12.2", "cudnn": "8.8", "capabilities": "8.6", "path": "/opt/cuda-12.2"}
    base = resolve({"tensorflow": "2.15", "cuda": cuda, "features": {"tensorrt": True}})
    without, same, other = matrix.preview(base, Axes(cudas=["none", "12.2", "12.3"]))
    assert without.recipe == resolve({"tensorflow": "2.15"})
    assert same.recipe == base
    assert (other.recipe.cuda.capabilities, other.recipe.cuda.path) == (("8.6",), None)


def test_refused_cells_are_explained_and_equal_ones_are_not_built_again(builder):
    earlier = queueing.submit(BASE, builder)
    made = matrix.submit(BASE, Axes(pythons=["2.7", "3.10", "3.11"]), builder, jobs=4)
    refused, new, equal = matrix.cells_of(Matrix.objects.get())
    assert (refused.verdict, refused.build) == ("refuse", None) and "2.7" in refused.reasons[0]
    assert (new.is_new, new.build.group, new.build.jobs) == (True, made.key, 4)
    assert (equal.is_new, equal.build) == (False, earlier)
    assert Build.objects.count() == 2

    matrix.submit(BASE, Axes(pythons=["2.7", "3.11"]), builder, overruled=True, rebuild=True)
    assert list(Build.objects.values_list("python", "overruled")[:2]) == [
        ("3.11", False),
        ("2.7", True),
    ]


def test_a_matrix_that_cannot_be_stored_queues_none_of_its_builds(builder):
    def fill_the_disk(execute, sql, *rest):
        if sql.startswith('INSERT INTO "builds_matrix"'):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    with connection.execute_wrapper(fill_the_disk), pytest.raises(OperationalError):
        matrix.submit(BASE, Axes(pythons=["3.10", "3.11"]), builder)
    assert not Build.objects.exists()


def test_a_cell_follows_its_retry(builder):
    made = matrix.submit(BASE, Axes(), builder)
    queueing.cancel(Build.objects.get())
    retried = queueing.retry(Build.objects.get(), builder)
    assert [cell.build for cell in matrix.cells_of(made)] == [retried]


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        (Axes(["3.9", "3.10", "3.11"], ["x86-64", "x86-64-v2"]), "6 cells, and the limit is 5"),
        (Axes(["3"]), "Python: Python 3 is not exact"),
        (Axes(["2.7"]), "No cell of this matrix can work"),
    ],
)
def test_a_bad_matrix_queues_nothing(builder, monkeypatch, axes, cause):
    monkeypatch.setenv("TFWIZARD_MATRIX_LIMIT", "5")
    with pytest.raises(BadInput, match=cause):
        matrix.submit(BASE, axes, builder)
    assert not Build.objects.exists() and not Matrix.objects.exists()
