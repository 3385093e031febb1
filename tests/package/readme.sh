#!/usr/bin/env bash
# Builds and runs the README's files as they stand there.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"

snippet() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" "$SOURCE/README.md" | sed '1d;$d'; }

mkdir app
snippet json >app/app.json
snippet cuda >app/scale.cu
snippet cpp >app/main.cpp
snippet cmake >app/CMakeLists.txt
CXXFLAGS="-Wall -Wextra -Werror" "$CMAKE" -S app -B build "-DCMAKE_PREFIX_PATH=$PREFIX"
"$CMAKE" --build build
expect 3 build/app cpu

cd app
command=$(snippet console | sed -n 's/^\$ //p')
PATH=$PREFIX/bin:$PATH refuse 2 "$(snippet console | sed '/^\$ /d')" bash -c "$command"
