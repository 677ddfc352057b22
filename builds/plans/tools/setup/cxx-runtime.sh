#!/bin/sh
set -eu
mkdir link
ln -s ../lib/libstdc++.so.6 ../lib/libgcc_s.so.1 link/
echo 'INPUT(-l:libstdc++.so.6 -l:libstdc++.a)' >link/libstdc++.so
echo 'GROUP(-l:libgcc_s.so.1 -lgcc)' >link/libgcc_s.so
