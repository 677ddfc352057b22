"""The life of a build on the server. Views, the API and commands use the names below."""

from builds.accounts.recipe_secrets import keep_secrets
from builds.queueing.equality import equal_build
from builds.queueing.fitting import judge
from builds.queueing.position import Waiting, waiting
from builds.queueing.reverification import reverify
from builds.queueing.submission import Refused, cancel, checked, enqueue, retry, submit

__all__ = [
    "Refused",
    "Waiting",
    "cancel",
    "checked",
    "enqueue",
    "equal_build",
    "judge",
    "keep_secrets",
    "retry",
    "reverify",
    "submit",
    "waiting",
]
