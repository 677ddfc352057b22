"""Asking for a wheel, which takes a new build only if there is no equal one."""

from typing import Any, NamedTuple

from builds import queueing
from builds.models import Build, User
from builds.queueing.lock import submission_lock
from builds.recipes.recipe import Recipe


class Order(NamedTuple):
    build: Build
    is_new: bool


def order(recipe: Recipe, owner: User, *, rebuild: bool = False, **options: Any) -> Order:
    """`options` are those of `queueing.checked`."""
    if not rebuild and (equal := queueing.equal_build(recipe)):
        return Order(equal, is_new=False)
    return place(queueing.checked(recipe, owner, **options), rebuild=rebuild)


def place(build: Build, *, rebuild: bool) -> Order:
    """Queues a checked build, unless an equal one arrived while it was being checked."""
    with submission_lock():
        if not rebuild and (equal := queueing.equal_build(build.recipe, ask_git=False)):
            return Order(equal, is_new=False)
        return Order(queueing.enqueue(build), is_new=True)
