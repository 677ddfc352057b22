"""The machine that will use a wheel: this one, or one whose output was pasted."""

from builds.recipes.hardware.local import this_machine
from builds.recipes.hardware.machine import Hardware
from builds.recipes.hardware.output import parse

__all__ = ["Hardware", "parse", "this_machine"]
