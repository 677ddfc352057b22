"""Imports preflight's canary, and has it use the C++ library."""

# mypy: ignore-errors
import sys

from tfwizard_canary import canary

if canary.run() != 0:
    sys.exit("The canary's exception did not arrive as it was thrown.")
print("Smoke test passed: The module imports, and its threads, streams and exceptions work.")
