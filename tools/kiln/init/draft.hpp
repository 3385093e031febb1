#pragma once

#include "tools/kiln/init/build_flags.hpp"
#include "tools/kiln/json_output.hpp"

#include <kiln/image.hpp>

namespace kiln::cli::init {

/// What messages call the file before it is saved.
constexpr const char* draft_file = "<kiln init>";

struct DraftKernel {
  std::string symbol{}; ///< Demangled.
  std::string entry{};
  Words other_entries{}; ///< To try if that one does not name it.
  std::string key{};
  /// For each back end that has it, the bounds that its source declares.
  std::map<Backend, Resources> bounds{};
};

/// One source, and a way to compile it.
struct Draft : Source {
  bool full = false;
  std::optional<Words> link{};
  std::vector<DraftKernel> kernels{};
};

/// Gives each kernel a key of its own, as near to its name as a key can be.
void name_kernels(std::vector<Draft>& drafts);

/// The defaults file. What all sources have in common goes to the program.
[[nodiscard]] Json defaults_of(const std::string& name, const std::vector<Draft>& drafts,
                               const std::vector<Target>& targets);

/// `text` with all but letters and digits as single underscores.
[[nodiscard]] std::string identifier_from(std::string_view text);

} // namespace kiln::cli::init
