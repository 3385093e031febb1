#!/usr/bin/env bash
# attach.sh build|run|link: tools/examples/attached against PREFIX, and pkg-config's flags on each compiler's link line.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -n $NVCC ]] || skip_without nvcc
folder=${PREFIX%/*}/orbits
example=$SOURCE/tools/examples/attached
kiln=$PREFIX/bin/kiln

if [[ $1 == build ]]; then
  # CMake would keep no PTX of this one.
  CUDAARCHS="80-real;90" build_example attached "$folder"
  "$kiln" selftest "$folder/orbits" --config "$example/site.json"
  exit
fi

if [[ $1 == run ]]; then
  "$kiln" devices --json | grep '"sm_' || skip "needs an NVIDIA GPU"
  expect "1048576 of 1048576 particles are in orbit, in blocks of 512" "$folder/orbits"
  KILN_CONFIG=$example/site.json expect "1048576 of 1048576 particles are in orbit, in blocks of 128" "$folder/orbits"
  exit
fi

command -v pkg-config >/dev/null || skip_without pkg-config
command -v hipcc >/dev/null || skip_without hipcc
cp -a "$PREFIX" prefix # Neither a shell nor hipcc takes a space in these paths.
read -ra link < <(PKG_CONFIG_PATH=$scratch/prefix/$LIBDIR/pkgconfig pkg-config --libs kiln-attach)
apps=$SOURCE/tests/integration/attach/apps

# Only a hook that has seen a module looks for the worker.
expect_hooks() { KILN_CONFIG=site.json KILN_WORKER=/nowhere refuse 3 "KILN_CONFIG cannot be applied" "$@"; }

"$NVCC" -Xcompiler=-fPIC -c "$apps/second.cu"
for runtime in static shared; do
  "$NVCC" second.o -cudart $runtime "${link[@]}" -o app
  LD_LIBRARY_PATH=$CUDA_ROOT_OF_BUILD/lib64:$CUDA_ROOT_OF_BUILD/lib expect_hooks ./app
done
"$NVCC" second.o -cudart shared -o bare
echo '{}' >site.json
LD_LIBRARY_PATH=$CUDA_ROOT_OF_BUILD/lib64:$CUDA_ROOT_OF_BUILD/lib expect_hooks prefix/bin/kiln run -- ./bare
"$NVCC" -rdc=true "$apps/second.cu" "${link[@]}" -o app
expect_hooks ./app
cudart=("-L$CUDA_ROOT_OF_BUILD/lib64" "-L$CUDA_ROOT_OF_BUILD/lib" -lcudart_static)
for linker in bfd gold; do
  "$CXX" -fuse-ld=$linker "${link[@]}" second.o "${cudart[@]}" -o app
  expect_hooks ./app
done
"$NVCC" -shared second.o "${link[@]}" -o libsecond.so
"$CXX" -L. -lsecond "-Wl,-rpath,$scratch" -o app
expect_hooks ./app
# A file whose only call of the runtime is a wrapped one.
echo 'int main() { return cudaLaunchKernel((void*)0, 1, 1, 0, 0, 0) == cudaSuccess; }' >caller.cpp
"$NVCC" -include cuda_runtime.h -c caller.cpp
"$CXX" caller.o "${link[@]}" "${cudart[@]}" -o app
./app
hipcc --offload-arch=gfx90a "$apps/second.cu" "${link[@]}" -o app
expect_hooks ./app

# A project that compiles HIP as C++ gets the flag that keeps its bitcode.
mkdir hip
cp "$apps/second.cu" hip/second.cpp
cp "$apps/api.cuh" hip
cat >hip/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(app CXX)
find_package(kiln REQUIRED COMPONENTS attach)
add_executable(app second.cpp)
target_link_libraries(app PRIVATE kiln::attach)
END
CXXFLAGS=--offload-arch=gfx90a "$CMAKE" -S hip -B hip/build -DCMAKE_CXX_COMPILER=hipcc "-DCMAKE_PREFIX_PATH=$scratch/prefix"
"$CMAKE" --build hip/build
expect_hooks hip/build/app
"$kiln" explain hip/build/app --set local.threads=32
