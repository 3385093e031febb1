#!/usr/bin/env bash
# page.sh FILE: follows a page of the manual, with the kiln in PREFIX.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

[[ -n $NVCC ]] || skip_without nvcc
cp -a "$PREFIX" prefix # A shell takes no space in pkg-config's flags.
export PATH=$scratch/prefix/bin:${CMAKE%/*}:${NVCC%/*}:$PATH CXXFLAGS="-Wall -Wextra -Werror"
kiln build "$here/project/app.json" --target sm_90 >/dev/null || { (($? == 3)) && skip_without NVRTC; } || fail "kiln build"
export PKG_CONFIG_PATH=$scratch/prefix/$LIBDIR/pkgconfig
mkdir empty
cd empty
ln -s "$SOURCE/tools" tools # The README is read in a checkout.
python3 "$here/follow_page.py" "$SOURCE/$1"

[[ ! -f CMakeLists.txt ]] || { "$CMAKE" -S . -B build && "$CMAKE" --build build; }
