"""From the text of a log to its cause and remedy."""

from builds.diagnosis.findings import Finding
from builds.diagnosis.scan import diagnose, first_error

__all__ = ["Finding", "diagnose", "first_error"]
