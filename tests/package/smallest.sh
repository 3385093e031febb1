#!/usr/bin/env bash
# Builds and installs kiln with nothing but the CUDA back end, and an application against that.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -n $CUDA_ROOT_OF_BUILD ]] || skip_without "the CUDA headers"

clang=$(find_clang) # It takes two thirds of the time of g++.
CXX=${clang:-$CXX} "$CMAKE" -S "$SOURCE" -B build -G "Unix Makefiles" -DCMAKE_BUILD_TYPE=None -DKILN_WERROR=ON \
  "-DCUDAToolkit_ROOT=$CUDA_ROOT_OF_BUILD" -DKILN_WITH_{HIP,CPU,SELFTEST,TUNER,ATTACH,COMMAND}=OFF \
  -DCMAKE_DISABLE_FIND_PACKAGE_{Boost,CLI11,Eigen3,GTest,ZLIB}=ON --no-warn-unused-cli
"$CMAKE" --build build --parallel "$(nproc)"

# These lie in the compiler's own folders, so only its record shows whether it read them.
grep -rq --include='*.o.d' /fmt/ build || fail "the build has no record of what it read"
if grep -rhoE --include='*.o.d' '[^ ]*(/boost/|/CLI/|/Eigen/|/(zlib|zstd|lz4)[.]h|/rtc/(tune|selftest|hip)/)[^ ]*' build; then
  fail "it compiled these"
fi

"$CMAKE" --install build --prefix small >/dev/null
refuse 1 "need every part" "$CMAKE" build -DKILN_BUILD_TESTS=ON
rm -rf build
licenses=small/share/doc/kiln/licenses
[[ -e $licenses/fmt.txt && ! -e $licenses/Eigen.txt ]] || fail "its licences are not those of what it holds"
[[ ! -e small/bin/kiln && ! -e small/include/kiln/tune.hpp ]] || fail "it installed what it did not build"

refuse 1 "kiln_add_selftest needs a kiln" "$CMAKE" -S "$here/project" -B refused "-DCMAKE_PREFIX_PATH=$scratch/small"
refuse 1 "without the part 'tuner'" "$CMAKE" -S "$here/compile_only" -B untuned "-DCMAKE_PREFIX_PATH=$scratch/small" \
  -DMORE_PARTS=tuner
"$CMAKE" -S "$here/compile_only" -B app_build "-DCMAKE_PREFIX_PATH=$scratch/small"
"$CMAKE" --build app_build
expect "void(int*)" app_build/app sm_90
refuse 3 "no AMD back end" app_build/app gfx90a
refuse 3 "no CPU back end" app_build/app cpu
KILN_WORKER=$BUILD/bin/kiln-worker refuse 3 "use the one that was built with this library" app_build/app sm_80
