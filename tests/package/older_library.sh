#!/usr/bin/env bash
# An application of 1.0 finds its own library after this release was installed over it.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

# Two stand-ins with the file names and the soname of 1.0.
libraries=$scratch/prefix/$LIBDIR
mkdir -p "$libraries"
echo 'int release() { return 10; }' | "$CXX" -x c++ -shared -fPIC -Wl,-soname,libkiln.so.1 -o "$libraries/libkiln.so.1.0.0" -
ln -s libkiln.so.1.0.0 "$libraries/libkiln.so.1"
ln -s libkiln.so.1 "$libraries/libkiln.so"
echo 'int release(); int main() { return release() != 10; }' | "$CXX" -x c++ -o app - "-L$libraries" -lkiln "-Wl,-rpath,$libraries"

"$CMAKE" --install "$BUILD" --prefix "$scratch/prefix" >/dev/null
[[ $(readlink -f "$libraries/libkiln.so") == *"/libkiln.so.2.$VERSION" ]] || fail "new builds would not get the new library"
./app || fail "the application has lost its library"
