#!/bin/sh
# `sed -i` writes a new file, so conda's package cache, to which these are hard links, is spared.
set -eu

# Bazel and nvcc look for the tools under their plain names.
for path in bin/*-conda*-linux-gnu-*; do
  name=${path##*-linux-gnu-}
  [ -e "bin/$name" ] || ln -s "${path#bin/}" "bin/$name"
done

# Keep only the system root. From Clang 20 these files also write conda's folder into every RPATH,
# and put its headers, such as ICU's, ahead of those that TensorFlow brings.
for file in bin/*.cfg; do
  [ ! -f "$file" ] ||
    sed -i -n -E 's|.*--sysroot[= ].*/([^/]+/sysroot)$|--sysroot=<CFGDIR>/../\1|p' "$file"
done

# conda's GCC would write its own folder into every library's RPATH.
for file in lib/gcc/*/*/specs; do
  [ ! -f "$file" ] || sed -i -E 's|-rpath [^ }]+||g' "$file"
done

# From GCC 13 the library starts the standard streams, but an older one leaves that to its users.
find . -name iostream -type f -path '*/c++/*' \
  -exec sed -i -E '/^#if .*(init_priority|INIT_PRIORITY)/{:a;/\\$/{N;ba};s/.*/#if 1/}' {} +
