#!/usr/bin/env bash
# Makes the tarball and the .deb, and unpacks them.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

command -v dpkg-shlibdeps >/dev/null || skip_without dpkg-dev
"${CMAKE%/*}/cpack" --config "$BUILD/CPackConfig.cmake" -B packages

mkdir tarball
tar -C tarball --strip-components=1 -xf packages/kiln-"$VERSION"-*.tar.gz
check_prefix tarball

deb=(packages/kiln_"$VERSION"_*.deb)
dpkg-deb --extract "${deb[0]}" root
check_prefix root/usr
if [[ -n $NVCC ]]; then
  read -ra link < <(PKG_CONFIG_PATH=$scratch/root/usr/$LIBDIR/pkgconfig pkg-config --libs kiln-attach)
  "$NVCC" -arch=sm_90 "$SOURCE/tests/integration/attach/apps/second.cu" "${link[@]}" -o attached
  root/usr/bin/kiln selftest attached --set local.threads=32
fi
depends=$(dpkg-deb --field "${deb[0]}" Depends)
[[ $depends == *libstdc++* && $depends != *cuda* && $depends != *nvidia* ]] || fail "the .deb depends on $depends"

command -v lintian >/dev/null || skip_without lintian
lintian --fail-on error "${deb[0]}"
