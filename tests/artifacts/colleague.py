"""What the tests of installers share."""

import sys

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
SHOW = "python -c 'import tensorflow as tf; print(tf.which)'"


def list_files(project):
    page = "".join(f'<a href="{file.name}">{file.name}</a>' for file in project.glob("*.whl"))
    (project / "index.html").write_text(f"<!DOCTYPE html>{page}")
