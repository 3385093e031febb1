#pragma once

#include "src/params/model.hpp"

// What a build system adds to a defaults file: lines of `-I FOLDER`, `-isystem FOLDER` and `-D MACRO[=VALUE]`.
namespace kiln::params {

/// The folders follow the file's own, and the macros precede its options. Throws InputError for any other line.
void apply_uses(std::string_view uses, ProgramData& program);

/// Reads the defaults, and `uses` unless that is empty. Throws InputError.
[[nodiscard]] Program read_program(const std::filesystem::path& defaults, const std::filesystem::path& uses);

} // namespace kiln::params
