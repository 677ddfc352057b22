"""Loaded before Django, so that no test can touch the developer's own data folder."""

import atexit
import os
import shutil
import tempfile

import platformdirs

# Toolchains and compiled work are kept between runs, outside the checkout.
cache = os.environ.get("TFWIZARD_TEST_CACHE") or platformdirs.user_cache_dir("tfwizard-tests")
data = tempfile.mkdtemp(prefix="tfwizard-test-")
atexit.register(shutil.rmtree, data, ignore_errors=True)

KEPT = ("TFWIZARD_DEBIAN_", "TFWIZARD_TEST_", "TFWIZARD_CONDA_")
for name in list(os.environ):
    if name.startswith("TFWIZARD_") and not name.startswith(KEPT):
        del os.environ[name]
os.environ.update(TFWIZARD_CACHE=cache, TFWIZARD_DATA=data, TFWIZARD_DOWNLOADS="registries")
