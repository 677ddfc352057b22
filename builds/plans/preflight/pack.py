"""pack.py LIBRARY...: makes the canary's wheel in ./dist. It runs on Python 2.7 too.

It uses the setuptools and wheel that will package TensorFlow, in the same way.
"""

# mypy: ignore-errors
# ruff: noqa: PTH102, PTH118, PTH119, PTH123

import os
import shutil
import sys

import setuptools

PACKAGE = "tfwizard_canary"


class Binary(setuptools.Distribution):
    def has_ext_modules(self):
        return True


shutil.rmtree(PACKAGE, ignore_errors=True)
os.mkdir(PACKAGE)
open(os.path.join(PACKAGE, "__init__.py"), "w").close()
for library in sys.argv[1:]:
    shutil.copyfile(library, os.path.join(PACKAGE, os.path.basename(library)))

setuptools.setup(
    name=PACKAGE,
    version="1",
    packages=[PACKAGE],
    package_data={PACKAGE: ["*.so"]},
    distclass=Binary,
    script_args=["--quiet", "bdist_wheel"],
)
