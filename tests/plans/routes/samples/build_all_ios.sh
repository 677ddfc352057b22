#!/bin/bash
set -e
for file in gen/proto/graph.pb.cc gen/proto_text/graph.pb_text.cc gen/lib/libtensorflow-core.a gen/protobuf_ios/lib/libprotobuf.a gen/protobuf_ios/lib/libprotobuf-lite.a downloads/nsync/builds/lipo.ios.c++11/nsync.a downloads/nsync/public/nsync.h downloads/protobuf/src/message.h; do mkdir -p tensorflow/contrib/makefile/${file%/*}; touch tensorflow/contrib/makefile/$file; done
tensorflow/contrib/makefile/download_dependencies.sh
tensorflow/contrib/makefile/compile_nsync.sh
(cd tensorflow/contrib/makefile && ./compile_ios_protobuf.sh)
tensorflow/contrib/makefile/compile_ios_tensorflow.sh "-O3"
