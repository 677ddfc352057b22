"""Labels a built wheel, finds out what it needs, and tries it."""

from builds.worker.verify.packages import prefetch
from builds.worker.verify.record import finish_wheel, verify_canary, verify_file

__all__ = ["finish_wheel", "prefetch", "verify_canary", "verify_file"]
