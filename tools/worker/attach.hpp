#pragma once

#include <string>
#include <vector>

/// `--attach cuda|hip linked|preloaded HIP_RUNTIME FILE...`. The reply goes to standard output.
[[noreturn]] void answer_an_application(const std::vector<std::string>& arguments);
