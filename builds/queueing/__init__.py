"""The life of a build on the server. Views, the API and commands use the names below."""

from builds.queueing.submission import cancel, retry, submit

__all__ = ["cancel", "retry", "submit"]
