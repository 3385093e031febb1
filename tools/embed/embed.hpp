#pragma once

#include <string>
#include <vector>

namespace kiln::embedding {

struct Request {
  std::string defaults{};
  std::string shown_as{}; ///< Its name in the application's messages.
  std::string out{};
  std::vector<std::string> targets{}; ///< To bundle binaries for.
  std::vector<std::string> configs{};
  // Each of these files may be left out.
  std::string uses{};
  std::string hosts{};
  std::string worker{};
};

/// Writes `program.cpp` and `include/NAME/program.hpp` into the folder, and does nothing unless an input has changed.
void embed(const Request& request);

} // namespace kiln::embedding
