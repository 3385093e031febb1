#!/usr/bin/env bash
# cuda_application.sh build|run: tools/examples/cuda_application, against PREFIX.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -n $NVCC ]] || skip_without nvcc
folder=${PREFIX%/*}/heat

if [[ $1 == build ]]; then
  build_example cuda_application "$folder"
  exit
fi

"$PREFIX/bin/kiln" explain "$SOURCE/tools/examples/cuda_application/heat.json" --json 2>&1 | grep '"sm_' ||
  skip "needs an NVIDIA GPU"
expect "heat 1.000, variance 500" "$folder/heat"
echo '{"set": {"RATE": 0.125, "CELLS_PER_THREAD": 3, "diffuse.threads": 96}}' >site.json
expect "heat 1.000, variance 250" "$folder/heat" site.json
