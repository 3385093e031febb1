#pragma once

#include "tools/kiln/init/trial.hpp"

// What a compiler makes of a source's `#if`s. It compiles a copy in which each branch defines a macro, and whose last
// lines make a kernel for each of those.
namespace kiln::cli::init {

/// Whether both ways take the same branches in the program's own files. `files` are those of either.
[[nodiscard]] bool take_same_branches(const Trial& trial, const FilesOf& files, const Proposal& one,
                                      const Proposal& other, const Target& target);

/// The numbers that the files define under `#ifndef`, as constants with the compiler's value and type.
[[nodiscard]] std::map<std::string, Json> defaults_as_constants(const Trial& trial, const FilesOf& files,
                                                                const Proposal& proposal, const Target& target);

/// Those of the defaults that host code seems to read, or that give a block. The application keeps the value that it
/// was built with.
[[nodiscard]] std::set<std::string> defaults_read_by_host(const FilesOf& files);

/// The file's text with a macro that NVRTC has, and whose value is about GCC's, in place of `__GNUC__` and `__NVCC__`.
[[nodiscard]] std::string with_nvccs_macros(const source::File& file);

/// The words that a macro could replace; nothing if the files paste some together.
[[nodiscard]] std::optional<std::set<std::string, std::less<>>> words_in(const FilesOf& files);

} // namespace kiln::cli::init
