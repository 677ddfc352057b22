"""From the text of a log to its cause and remedy."""

from builds.diagnosis.findings import Finding
from builds.diagnosis.scan import diagnose

__all__ = ["Finding", "diagnose"]
