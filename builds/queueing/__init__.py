"""The life of a build on the server: submission, then dispatch, then its attempts."""

from builds.queueing.fitting import Waiting, judge, waiting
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
    "equal_build",
    "judge",
    "rebuild_exactly",
    "retry",
    "reverify",
    "submit",
    "submit_or_reuse",
    "waiting",
]
