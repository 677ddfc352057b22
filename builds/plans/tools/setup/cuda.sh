#!/bin/sh
# conda spreads the toolkit over several folders. configure accepts that, and the first compile
# then cannot find cicc. So make one classic folder, of hard links.
set -eu
mkdir -p toolkit/bin toolkit/include toolkit/lib64
cp -Rl nvvm toolkit/
cp -RLl targets/*-linux/include/. toolkit/include/
cp -RPl targets/*-linux/lib/. toolkit/lib64/
cp -Pl include/cudnn* toolkit/include/
cp -Pl lib/libcudnn* toolkit/lib64/
for name in nvcc ptxas fatbinary nvlink cudafe++ bin2c cuobjdump nvprune crt; do
  cp -RLl "bin/$name" toolkit/bin/
done
cat >toolkit/bin/nvcc.profile <<'PROFILE'
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
CICC_PATH = $(TOP)/nvvm/bin
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
PROFILE
