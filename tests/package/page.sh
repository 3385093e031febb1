#!/usr/bin/env bash
# page.sh FILE: follows a page of the manual, with the kiln in PREFIX.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

export PATH=$PREFIX/bin:${CMAKE%/*}:$PATH CXXFLAGS="-Wall -Wextra -Werror"
kiln build "$here/project/app.json" --target sm_90 >/dev/null || { (($? == 3)) && skip_without NVRTC; } || fail "kiln build"
ln -s "$PREFIX" prefix # A shell does not undo pkg-config's escapes, so it needs a name with no space.
export PKG_CONFIG_PATH=$scratch/prefix/$LIBDIR/pkgconfig
mkdir empty
cd empty
python3 "$here/follow_page.py" "$SOURCE/$1"

# Where the page has not built its project itself.
[[ -d build ]] || { "$CMAKE" -S . -B build && "$CMAKE" --build build; }
