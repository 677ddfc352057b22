"""Copies this Python's headers into the canary's package. It runs on Python 2.7 too."""

import shutil
import sys
import sysconfig

shutil.rmtree(sys.argv[1], ignore_errors=True)
shutil.copytree(sysconfig.get_paths()["include"], sys.argv[1])
