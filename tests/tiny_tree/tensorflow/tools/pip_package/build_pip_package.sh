#!/bin/bash
set -eu
. hooks/package.sh
case ${2:-} in
  --cpu) project=tensorflow_cpu ;;
  --nightly_flag) project=tf_nightly ;;
  --project_name) project=$3 ;;
  *) project=tensorflow ;;
esac
files=$0.runfiles/org_tensorflow/tensorflow
bash "$files/tools/pip_package/pack.sh" "$1" "$project" "$files/tools/pip_package/setup.py" \
  "$files"/python/{api.py,training.py,*.so} "$files"/core/framework/*.so
