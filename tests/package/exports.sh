#!/usr/bin/env bash
# The symbols of the installed library are those in exports.txt. abi.cpp says what a change there means.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

library=$PREFIX/$LIBDIR/libkiln.so
[[ $(readelf --dynamic "$library") == *"Library soname: [libkiln.so.2]"* ]] || fail "its soname is not libkiln.so.2"

# Names alone: how parameter types are spelled varies with the platform. tests/compatibility holds them to the source.
nm --dynamic --demangle --defined-only "$library" | cut -d ' ' -f 3- | sed -E 's/\[abi:[a-z0-9]+\]//g; s/[(@].*//' |
  LC_ALL=C sort --unique | diff "$here/exports.txt" - || fail "it exports (>) or lacks (<) these"
