#!/usr/bin/env bash
# Builds project/ with a kiln from a git URL, without the GPU back ends and the tuner. Then installs it, and deletes
# everything else.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

clang=$(find_clang)
[[ -n $clang ]] || skip_without "clang 19"
git -C "$SOURCE" rev-parse --git-dir >/dev/null || skip_without "a git checkout"

# The working tree as it is, committed or not.
git init --quiet --bare kiln.git
snapshot() { git --git-dir="$scratch/kiln.git" --work-tree="$SOURCE" -c user.name=test -c user.email=test "$@"; }
git -C "$SOURCE" ls-files -z --cached --others --exclude-standard |
  (cd "$SOURCE" && snapshot update-index --add --remove -z --stdin)
snapshot update-ref refs/tags/tested "$(snapshot commit-tree -m tested "$(snapshot write-tree)")"

copy_project "my project"
CXX=$clang "$CMAKE" -S "my project" -B "my build" -G "Unix Makefiles" "-DKILN_URL=file://$scratch/kiln.git" \
  -DKILN_WITH_{CUDA,HIP,TUNER}=OFF -DKILN_WERROR=ON -DCMAKE_DISABLE_FIND_PACKAGE_{Eigen3,GTest,ZLIB}=ON \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
"$CMAKE" --build "my build" --parallel "$(nproc)"
expect 11 "my build/app" cpu

commands="my build/compile_commands.json"
if grep -E '"file": .*/kiln-(src|build)/(tests|tools/examples|tools/bench)/' "$commands"; then
  fail "these are no part of the project's build"
fi
flags=$(grep '"command": .*my project/main.cpp' "$commands" | grep -oE ' -(D|W|f|O|g|isystem)[^ ]*' | tr -d '\n')
[[ $flags == " -Wall -Wextra -Wpedantic -Werror" ]] || fail "the project's flags became$flags"
grep -x 'CMAKE_BUILD_TYPE:STRING=' "my build/CMakeCache.txt"
"${CMAKE%/*}/ctest" --test-dir "my build" --output-on-failure | grep "0 tests failed out of 1"

kiln="my build/_deps/kiln-build/bin/kiln"
refuse 3 "no CUDA back end" "$kiln" build "my project/app.json" --target sm_90
"$kiln" devices | grep "no CUDA back end"
"$kiln" generate "my project/app.json" --target gfx90a --out generated | grep gfx90a
"$kiln" explain "my project/app.json" --target sm_90

"$CMAKE" --install "my build" --prefix first
mv first moved
rm -rf "my project" "my build" kiln.git cache
[[ ! -e moved/include && ! -e moved/bin/kiln ]] || fail "more was installed than the application needs"
[[ -e moved/share/doc/kiln/licenses/Boost.txt ]] || fail "the licences were not installed"
expect 11 moved/bin/app cpu
refuse 3 "no CUDA back end" moved/bin/app sm_90
