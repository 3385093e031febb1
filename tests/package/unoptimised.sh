#!/usr/bin/env bash
# A project that sets no build type builds kiln unoptimised, where g++ is fussy about Eigen's intrinsics.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

command -v ninja >/dev/null || skip_without ninja
"$CMAKE" -S "$SOURCE" -B build -G Ninja -DCMAKE_BUILD_TYPE=None -DKILN_UNITY=OFF -DKILN_BUILD_{TESTS,EXAMPLES}=OFF
ninja -C build CMakeFiles/kiln_objects.dir/rtc/tune/search/gaussian_process.cpp.o
