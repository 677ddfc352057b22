"""Usage: build_pip_package.py SCRIPT DESTINATION PROJECT FILE..."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

script, destination, project, *files = sys.argv[1:]
staged = Path(tempfile.mkdtemp())
# Habit (prepare_srcs in tensorflow/tools/pip_package/build_pip_package.py, from 2.17): it
# leaves out OpenMP's library.
files = [file for file in files if not file.endswith("libiomp5.so")]
copies = [shutil.copyfile(file, staged / Path(file).name) for file in files]
# Habit (tensorflow/tools/pip_package/build_pip_package.py in 2.18.0): it calls patchelf by name.
extension = staged / "_pywrap_tensorflow_internal.so"
subprocess.run(["patchelf", "--set-rpath", "$ORIGIN", extension], check=True)
environment = {**os.environ, "PYTHON": sys.executable}
subprocess.run(["bash", script, destination, project, *copies], env=environment, check=True)
