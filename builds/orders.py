"""Asking for a wheel, which takes a new build only if there is no equal one."""

from typing import Any, NamedTuple

from builds import queueing
from builds.models import Build, User
from builds.recipes.recipe import Recipe


class Order(NamedTuple):
    build: Build
    is_new: bool


def order(recipe: Recipe, owner: User, *, rebuild: bool = False, **options: Any) -> Order:
    """`options` are those of `queueing.submit`."""
    if not rebuild and (equal := queueing.equal_build(recipe)):
        return Order(equal, is_new=False)
    return Order(queueing.submit(recipe, owner, **options), is_new=True)
