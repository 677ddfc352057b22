"""The life of a build on the server: submission, then dispatch, then its attempts."""

from builds.queueing.matching import Waiting, check_recipe, waiting
from builds.queueing.reverification import reverify
from builds.queueing.submission import (
    cancel,
    equal_build,
    rebuild_exactly,
    retry,
    submit,
    submit_or_reuse,
)

__all__ = [
    "Waiting",
    "cancel",
    "check_recipe",
    "equal_build",
    "rebuild_exactly",
    "retry",
    "reverify",
    "submit",
    "submit_or_reuse",
    "waiting",
]
