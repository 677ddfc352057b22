"""From the text of a log to its cause and remedy."""

from builds.diagnosis.result import Diagnosis
from builds.diagnosis.scan import diagnose, first_error

__all__ = ["Diagnosis", "diagnose", "first_error"]
