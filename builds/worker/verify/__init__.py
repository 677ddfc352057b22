"""Labels a built file, finds out what it needs, and runs its smoke test."""

from builds.worker.verify.wheels import verify_file

__all__ = ["verify_file"]
