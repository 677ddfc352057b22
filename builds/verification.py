"""The record of trying a wheel."""

from typing import Literal

from builds.values import Value


class Verification(Value):
    format: int = 1
    status: Literal["verified", "gpu-not-run", "not-run-here", "failed"]
    summary: str
