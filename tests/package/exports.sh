#!/usr/bin/env bash
# The symbols of the installed library are those in exports.txt.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

library=$PREFIX/$LIBDIR/libkiln.so
soname=libkiln.so.${VERSION%.*}
[[ $(readelf --dynamic "$library") == *"Library soname: [$soname]"* ]] || fail "its soname is not $soname"

# Names alone: how parameter types are spelled varies with the platform. tests/compatibility holds them to the source.
nm --dynamic --demangle --defined-only "$library" | cut -d ' ' -f 3- | sed -E 's/\[abi:[a-z0-9]+\]//g; s/[(].*//' |
  LC_ALL=C sort --unique | diff "$here/exports.txt" - || fail "it exports (>) or lacks (<) these"
