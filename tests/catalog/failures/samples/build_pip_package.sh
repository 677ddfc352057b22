#!/bin/bash
set -e
function prepare_src() {
  TMPDIR="$1"
  cp -LR runfiles "${TMPDIR}"
  cp tensorflow/tools/pip_package/MANIFEST.in ${TMPDIR}
  cp tensorflow/tools/pip_package/setup.py ${TMPDIR}
}
prepare_src "$1"
cd "$1" && "$2" setup.py -q bdist_wheel
