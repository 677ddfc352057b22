#!/bin/bash
DOWNLOADS_DIR=tensorflow/contrib/makefile/downloads
download_and_extract() { mkdir -p "$2"; echo "$1" >"$2/origin"; }
download_and_extract "pinned" "${DOWNLOADS_DIR}/eigen"
download_and_extract "pinned" "${DOWNLOADS_DIR}/gemmlowp"
