#!/bin/bash
# Usage: pack.sh DESTINATION PROJECT FILE...
set -eu
mkdir -p "$1"
destination=$(cd "$1" && pwd)
export PROJECT=$2
shift 2
stage=$(mktemp -d)
mkdir "$stage/tensorflow"
cp -L "$@" "$stage/tensorflow"
cd "$stage"
mv tensorflow/api.py tensorflow/__init__.py
mv tensorflow/setup.py .
"${PYTHON:-python}" -W ignore setup.py -q bdist_wheel -d "$destination"
