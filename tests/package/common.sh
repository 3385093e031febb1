# shellcheck shell=bash
# The environment has CMAKE, CXX, NVCC and CUDA_ROOT_OF_BUILD (the last two may be empty), kiln's SOURCE,
# BUILD and VERSION, and PREFIX and LIBDIR: where install.sh leaves an installed kiln.
set -euo pipefail

here=$SOURCE/tests/package
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export KILN_CACHE_DIR=$scratch/cache
unset KILN_WORKER KILN_SITE_CACHE

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

skip() {
  echo "skipped: $*"
  exit 77
}

# CI must have every tool.
skip_without() {
  [[ -z ${CI:-} ]] || fail "CI lacks $1"
  skip "needs $1"
}

# Prints the path of a clang that can build kiln, if there is one. It may have been installed after kiln was configured.
find_clang() {
  local name release
  for name in clang++-19 clang++; do
    release=$("$name" -dumpversion 2>/dev/null) || continue
    if ((${release%%.*} >= 19)); then
      command -v "$name"
      return
    fi
  done
}

# expect TEXT COMMAND...: it succeeds, and prints exactly that.
expect() {
  local printed
  printed=$("${@:2}") || fail "'${*:2}' ended with $?"
  [[ $printed == "$1" ]] || fail "'${*:2}' printed '$printed', not '$1'"
}

# refuse CODE TEXT COMMAND...: it ends with that code, and its output has that text.
refuse() {
  local printed code=0
  printed=$("${@:3}" 2>&1) || code=$?
  [[ $code == "$1" && $printed == *"$2"* ]] || fail "'${*:3}' ended with $code and '$printed', not $1 and '$2'"
}

# build_example NAME FOLDER: one of those that need nvcc, against PREFIX.
build_example() {
  rm -rf "$2"
  "$CMAKE" -S "$SOURCE/tools/examples/$1" -B "$2" "-DCMAKE_PREFIX_PATH=$PREFIX" "-DCMAKE_CUDA_COMPILER=$NVCC"
  "$CMAKE" --build "$2"
}

copy_project() { cp -r "$here/project" "$1"; }

# check_prefix FOLDER: it is whole, and its command finds its worker.
check_prefix() {
  local file
  for file in include/kiln/{kiln,device}.hpp "$LIBDIR"/{libkiln.so,pkgconfig/kiln.pc,cmake/kiln/kilnConfig.cmake} \
    share/kiln/{defaults,overrides}.schema.json share/doc/kiln/{CHANGELOG.md,LICENSE,NOTICE} \
    share/doc/kiln/licenses/{Boost,CLI11,Eigen,fmt,nlohmann_json,utfcpp,xxHash}.txt; do
    [[ -e $1/$file ]] || fail "$1 has no $file"
  done
  expect "kiln $VERSION" "$1/bin/kiln" --version
  "$1/bin/kiln" build "$here/project/app.json" --target cpu --no-cache
}
