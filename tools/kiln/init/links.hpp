#pragma once

#include "rtc/toolchain/symbol_graph.hpp"
#include "tools/kiln/init/trial.hpp"

#include <mutex>

namespace kiln::cli::init {

/// Finds the sources that define what another one uses, as a linker picks the members of an archive. For that, each
/// source is compiled once to an object, however many ask. Thread-safe.
class LinkFinder {
public:
  using Sources = std::vector<const Source*>;

  LinkFinder(const Trial& trial, const std::vector<Source>& sources) : trial_(trial), sources_(sources) {}

  /// The proposal's links, and those that it lacks. What no source defines is left to the linker. Throws InputError if
  /// two sources would each do.
  [[nodiscard]] Sources find(const Proposal& proposal, const Target& target) const;

private:
  struct Object {
    std::string text; ///< All views are into it.
    rtc::SymbolGraph graph;
    rtc::SymbolGraph::Names kept; ///< Its kernels and variables, which a link keeps even if nothing uses them.
    std::set<std::string_view> undefined;
    std::map<std::string_view, bool> exported; ///< With whether it is weak.

    void read(Backend backend);
  };

  struct Archive {
    std::once_flag is_filled;
    std::map<const Source*, Object> objects;
    std::map<std::string_view, Sources> definitions;
  };

  [[nodiscard]] const Archive& archive_for(const Choices& choices, const Target& target) const;

  const Trial& trial_;
  const std::vector<Source>& sources_;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<std::string, bool, bool>, Archive> archives_;
};

} // namespace kiln::cli::init
