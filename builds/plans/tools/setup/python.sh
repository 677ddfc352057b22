#!/bin/sh
# Until 3.8, Python.h includes <crypt.h>, which the system roots for old glibcs lack. Bazel copies
# this whole folder and puts it on the include path.
set -eu
# The lock of a build that is repeated exactly may have no libxcrypt.
[ -f include/crypt.h ] || exit 0
for header in include/python*/Python.h; do
  cp include/crypt.h "$(dirname "$header")/"
done
