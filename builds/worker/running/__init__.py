"""Runs a plan's commands in the sandbox, watches them, and reports what they print."""
