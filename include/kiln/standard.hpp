#pragma once

// What kiln's headers need of <chrono>, <filesystem>, <functional> and <memory>. nvcc parses a file three times, and
// those four would double its time on a small one. So it gets only libstdc++'s own parts, in the releases that were
// tried.

#include <string>
#include <vector>

#if defined(__NVCC__) && defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 12 && _GLIBCXX_RELEASE <= 14
#include <bits/chrono.h>
#include <bits/fs_fwd.h>
#include <bits/fs_path.h>
#include <bits/shared_ptr.h>
#include <bits/std_function.h>
#include <bits/unique_ptr.h>
#else
#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#endif
