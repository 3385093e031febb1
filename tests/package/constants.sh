#!/usr/bin/env bash
# constants.sh build|run|projects: the attached tracker against PREFIX, and the projects of docs/constants.md.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -n $NVCC ]] || skip_without nvcc
folder=${PREFIX%/*}/tracker_attached
site=$SOURCE/tools/examples/tracker/attached/site.json
kiln=$PREFIX/bin/kiln

if [[ $1 == build ]]; then
  CUDAARCHS=90 build_example tracker/attached "$folder"
  "$kiln" selftest "$folder/tracker_attached" --config "$site"
  exit
fi

if [[ $1 == run ]]; then
  "$kiln" devices --json | grep '"sm_' || skip "needs an NVIDIA GPU"
  "$folder/tracker_attached"
  attached=$(KILN_CONFIG=$site "$folder/tracker_attached")
  "$BUILD/bin/tracker" --hits 208000 --json >handles.json
  for name in links tracks; do
    digest=$(sed -nE "s/.*\"${name}_digest\": \"([0-9a-f]+)\".*/\1/p" handles.json)
    [[ -n $digest && $attached == *"$name $digest"* ]] || fail "handles give the $name $digest, but: $attached"
  done
  exit
fi

command -v make >/dev/null || skip_without make
cp -a "$PREFIX" prefix # A shell takes no space in these paths.
export PATH=$scratch/prefix/bin:${NVCC%/*}:$PATH
block() { awk -v kind="$1" '/^```/ {inside = !done && $0 == "```" kind; done = done || inside; next} inside' "$SOURCE/docs/constants.md"; }
mkdir project
cd project
block json >app.json
block cuda >main.cu
block make >Makefile
shared_bytes() { kiln build "$@" --json | sed -nE 's/.*"shared_bytes": ([0-9]+).*/\1/p' | head -n 1; }

make
expect 1024 shared_bytes app --set tile=256

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(app CUDA)
add_executable(app main.cu)
set_target_properties(app PROPERTIES CUDA_COMPILER_LAUNCHER env CUDA_SEPARABLE_COMPILATION ON)
$(block cmake)
enable_testing()
kiln_add_selftest(kernels app SET tile=256)
END
for generator in Ninja "Unix Makefiles"; do
  sed -i 's/"default": 64/"default": 128/' app.json
  rm -rf ../build
  CUDAARCHS=90-real "$CMAKE" -S . -B ../build -G "$generator" "-DCMAKE_PREFIX_PATH=$scratch/prefix"
  "$CMAKE" --build ../build
  [[ $("$CMAKE" --build ../build) != *Building* ]] || fail "$generator has built it again, though nothing has changed"
  "${CMAKE%/*}/ctest" --test-dir ../build --no-tests=error --output-on-failure
  sed -i 's/"default": 128/"default": 64/' app.json
  "$CMAKE" --build ../build
  expect 256 shared_bytes ../build/app
done
