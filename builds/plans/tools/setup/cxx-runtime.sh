#!/bin/sh
set -eu
mkdir link
ln -s ../lib/libstdc++.so.6 ../lib/libgcc_s.so.1 link/
# Plain names, which every linker looks for on its path. gold has no -l: in a script.
echo 'INPUT(libstdc++.so.6 libstdc++.a)' >link/libstdc++.so
echo 'GROUP(libgcc_s.so.1 -lgcc)' >link/libgcc_s.so
