#!/bin/bash
set -eu
. hooks/package.sh
case ${2:-} in
  --cpu) project=tensorflow_cpu ;;
  --nightly_flag) project=tf_nightly ;;
  --project_name) project=$3 ;;
  *) project=tensorflow ;;
esac
files=$0.runfiles/org_tensorflow
staged=$(mktemp -d)
find -L "$files"/t* '(' -name '*.py' -o -name '*.so' ')' -exec cp {} "$staged" ';'
chmod u+w "$staged"/*
# Habit (tensorflow/tools/pip_package/build_pip_package.sh in 2.14.1): it calls patchelf by name.
case @VERSION@ in
  2.1[3-6].*) patchelf --set-rpath '$ORIGIN' "$staged/_pywrap_tensorflow_internal.so" ;;
esac
bash "$files/tensorflow/tools/pip_package/pack.sh" "$1" "$project" "$staged"/*
