#pragma once

#include "rtc/recompile/command.hpp"

namespace kiln::launcher {

using rtc::Arguments;

/// A compiler's command line, taken apart.
struct Line {
  enum class Job {
    objects,    ///< `-c`
    link,       ///< With or without sources.
    text,       ///< It only preprocesses or checks, or makes a precompiled header.
    other_code, ///< Assembly, or device code alone.
  };

  /// An option with its value, or an input.
  struct Item {
    enum class Role { flag, source, output, dependencies, target, for_the_link, for_this_run };
    Role role = Role::flag;
    std::string name{};
    std::string value{};
    Arguments words{};
  };

  /// Reads files of options, and takes the variables that add flags out of the environment. Throws InputError.
  explicit Line(const Arguments& command);

  /// The words of the items with these roles.
  [[nodiscard]] Arguments words_of(std::initializer_list<Item::Role> roles) const;
  /// The last value of the options with these names; nothing if it has none.
  [[nodiscard]] std::optional<std::string> value_of(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] std::optional<std::string> output() const;

  Arguments launchers{}; ///< Such as ccache.
  std::string compiler{};
  bool is_nvcc = false;
  Job job = Job::link;
  std::vector<Item> items{};
};

using Role = Line::Item::Role;

} // namespace kiln::launcher
