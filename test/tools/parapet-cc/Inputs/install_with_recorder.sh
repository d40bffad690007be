#!/bin/sh
# install_with_recorder.sh FOLDER LIBS CUDA ROOT: makes FOLDER a Parapet whose libcudart prints the calls to it.
set -e
rm -rf "$1"
mkdir -p "$1/bin" "$1/lib/parapet"
cp "$2/../../bin/parapet-cc" "$1/bin"
cp "$2/toolchain.cmake" "$1/lib/parapet"
ln -s "$2/compat" "$2/libparapet-passes.so" "$2/libparapet-dialect.so" "$2/libparapet-marks.so" "$2/libparapet-cpu-link.so" "$2"/libparapet-*.a "$1/lib/parapet"
clang++ -std=c++20 -shared -fPIC -isystem "$3/include" -I "$4" "$(dirname "$0")/recording_runtime.cpp" \
  -Wl,-soname,libcudart.so.13 -o "$1/lib/parapet/libcudart.so.13"
ln -s libcudart.so.13 "$1/lib/parapet/libcudart.so"
