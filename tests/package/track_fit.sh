#!/usr/bin/env bash
# track_fit.sh build|run: tools/examples/track_fit, against PREFIX.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -n $NVCC ]] || skip_without nvcc
folder=${PREFIX%/*}/track_fit

if [[ $1 == build ]]; then
  build_example track_fit "$folder"
  "${CMAKE%/*}/ctest" --test-dir "$folder" --output-on-failure --no-tests=error
  ! grep -q EIGEN_CORE_H "$folder/fit_kernels.kiln/program.cpp" || fail "Eigen is embedded"
  exit
fi

"$PREFIX/bin/kiln" explain "$SOURCE/tools/examples/track_fit/fit.json" --json 2>&1 | grep '"sm_' || skip "needs an NVIDIA GPU"
result="momentum scale 1.00, and 262144 of 262144 fits agree with nvcc's"
expect "blocks of 128: $result" "$folder/track_fit"
echo '{"set": {"fit_tracks.threads": 256, "fit_tracks.min_blocks": 4}}' >site.json
expect "blocks of 256: $result" "$folder/track_fit" site.json
