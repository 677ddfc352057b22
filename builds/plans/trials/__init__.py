"""Scripts that try an installed wheel. Each stands alone and runs on Python 2.7 too.

A trial passes when it exits 0 and has printed a line that starts with PASSED.
"""

from importlib import resources
from typing import Literal

Trial = Literal["lite", "cpu", "gpu", "canary"]

PASSED = "Trial passed: "
NO_GPU = 77  # the exit status of the GPU trial when TensorFlow sees none


def script(trial: Trial) -> str:
    return resources.files(__name__).joinpath(f"{trial}_trial.py").read_text(encoding="utf-8")


def cpu_trial_for(package: str) -> Trial:
    return "lite" if package == "tflite-runtime" else "cpu"
