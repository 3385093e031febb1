#!/usr/bin/env bash
# Builds plain.cpp with the flags from pkg-config, and every header on its own.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

command -v pkg-config >/dev/null || skip_without pkg-config
# A shell does not undo pkg-config's escapes, so the prefix needs a name with no space.
ln -s "$PREFIX" prefix
export PKG_CONFIG_PATH=$scratch/prefix/$LIBDIR/pkgconfig
expect "$VERSION" pkg-config --modversion kiln
read -ra compile < <(pkg-config --cflags kiln)
read -ra link < <(pkg-config --libs kiln)

"$CXX" -std=c++20 "${compile[@]}" "$here/plain.cpp" "${link[@]}" "-Wl,-rpath,$(pkg-config --variable=libdir kiln)" -o app
expect "kiln $VERSION compiled 1 kernel" ./app "$here/project/app.json"

for header in prefix/include/kiln/*.hpp; do
  [[ $header == */device.hpp ]] && continue # It is for kernels.
  "$CXX" -std=c++20 "${compile[@]}" -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -fsyntax-only -xc++ - \
    <<<"#include <kiln/${header##*/}>"
done
refuse 1 "need C++20" "$CXX" -std=c++17 "${compile[@]}" -E "$here/plain.cpp" -o /dev/null
