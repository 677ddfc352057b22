#!/bin/sh
# conda puts omp.h in lib/clang/16.0.6, while Clang 16 and 17 look in a folder such as lib/clang/16.
set -eu
# The lock of a build that is repeated exactly may have no llvm-openmp.
[ -f include/omp.h ] || exit 0
for folder in lib/clang/*/include; do
  [ -e "$folder/omp.h" ] || cp include/omp.h "$folder/"
done
