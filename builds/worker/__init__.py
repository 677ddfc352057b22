"""Runs builds, without Django. The road is pipeline, stages, artifacts, and then verify."""
