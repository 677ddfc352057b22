#!/bin/sh
# Does what TensorFlow's download rules would have done. Usage: prepare-repositories.sh TREE
set -eu
tree=$1

stand_in() {
  folder=$1/$2 file=$1/$2/$3
  mkdir -p "$(dirname "$file")"
  touch "$1/BUILD" "$folder/BUILD"
  shift 3
  printf 'def %s(*args, **kwargs):\n    pass\n' "$@" >"$file"
}

mark_workspaces() {
  for folder in */; do
    [ -e "$folder/WORKSPACE.bazel" ] || touch "$folder/WORKSPACE"
  done
}

# The installed Python and NumPy take the place of those that Bazel would download.
rm -rf python/include pypi_numpy/include
cp -RL "$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')" python/include
cp -RL "$(python -c 'import numpy; print(numpy.get_include())')" pypi_numpy/include
python -c 'import sys; print("interpreter = %r" % sys.executable)' >python/defs.bzl
