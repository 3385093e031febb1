#!/usr/bin/env bash
# Installs kiln, and moves it to PREFIX.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

rm -rf "$PREFIX"
"$CMAKE" --install "$BUILD" --prefix "$scratch/first" >/dev/null
mv "$scratch/first" "$PREFIX"
check_prefix "$PREFIX"

if grep -rIlF -e "$scratch/first" -e "$BUILD/" -e "$SOURCE/" "$PREFIX/$LIBDIR"; then
  fail "these files name a folder of the build"
fi
while IFS= read -r -d '' file; do
  [[ $(readelf --dynamic "$file") != *"$BUILD/"* ]] || fail "$file looks for libraries in the build folder"
done < <(find "$PREFIX" -type f \( -executable -o -name '*.so.*' \) -print0)
