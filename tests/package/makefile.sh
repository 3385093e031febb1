#!/usr/bin/env bash
# The Makefile of docs/install.md embeds a program, and follows each change to it.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

command -v pkg-config >/dev/null || skip_without pkg-config
command -v make >/dev/null || skip_without make
ln -s "$PREFIX" prefix # A shell does not undo pkg-config's escapes.
export PKG_CONFIG_PATH=$scratch/prefix/$LIBDIR/pkgconfig PATH=$scratch/prefix/bin:$PATH
cp -r "$here/project" project
cd project
awk '/^```/ {inside = ($0 == "```make"); next} inside' "$SOURCE/docs/install.md" >Makefile

make
answer=$(./app cpu)
[[ $(make) != *main.cpp* ]] || fail "make has built it again, though nothing has changed"

# An older file, as an archive would leave it.
sed -i 's/"step": 1/"step": 2/' app.json
touch -d 2001-01-01 app.json
make
mv app ..

rm embedded/program.cpp
mkdir more
echo '#define SUM (A + B)' >more/sum.h
cp kernels/answer.cu answer.old
sed -i 's/#include "outer.h"/&\n#include <sum.h>/; s/= base/= SUM + base/' kernels/answer.cu
make CPPFLAGS="-DA=100 -I more -D B=20"
expect $((answer + 121)) ./app cpu
mv answer.old kernels/answer.cu

refuse 2 "not '-O2'" kiln embed app.json --out embedded -- -O2
refuse 2 "needs a file" kiln embed <(cat app.json) --out embedded
refuse 2 "kiln embed has not written this" kiln embed app.json --out kernels
refuse 2 "needs --target" kiln embed app.json --out bundled --config app.json

kiln embed app.json --out embedded --target cpu
read -ra flags < <(pkg-config --cflags --libs kiln)
"$CXX" -std=c++20 -Iembedded/include main.cpp embedded/program.cpp "${flags[@]}" "-Wl,-rpath,$PREFIX/$LIBDIR" -o ../bundled
cd ..
rm -r project "$KILN_CACHE_DIR"
KILN_WORKER=/nowhere KILN_CXX=/nowhere expect $((answer + 1)) ./bundled cpu
expect $((answer + 1)) ./app cpu
