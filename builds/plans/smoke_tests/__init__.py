"""Scripts that run an installed wheel. Each stands alone and runs on Python 2.7 too.

A smoke test passes when it exits 0 and has printed a line that starts with PASSED.
"""

from pathlib import Path

PASSED = "Smoke test passed: "
NO_GPU = 77  # the exit status of the GPU test when TensorFlow sees none
SUFFIX = "_smoke_test.py"


def scripts() -> dict[str, str]:
    """The text of each, by the name that a product gives as its `smoke_test`."""
    files = sorted(Path(__file__).parent.glob(f"*{SUFFIX}"))
    return {file.name.removesuffix(SUFFIX): file.read_text(encoding="utf-8") for file in files}
