#pragma once

#include "tools/kiln/init/build_flags.hpp"
#include "tools/kiln/json_output.hpp"

#include <kiln/image.hpp>

#include <array>
#include <span>

namespace kiln::cli::init {

/// What messages call the file before it is saved.
constexpr const char* unsaved_file = "<kiln init>";

/// What a kernel's binary tells of its launch, with the bounds that its source declares.
struct Launch {
  Resources resources{};
  std::array<int, 3> block{};   ///< 0 unless the source fixes it.
  std::array<int, 3> cluster{}; ///< Likewise.
  bool syncs_grid = false;
  bool has_dynamic_shared = false;
};

struct FoundKernel {
  std::string symbol{}; ///< Demangled.
  std::string entry{};
  Words other_entries{}; ///< To try if that one does not name it.
  std::string key{};
  std::map<Backend, Launch> launches{};       ///< For each back end that has it.
  std::map<std::string, Resources> further{}; ///< By target, where the source tells architectures apart.

  /// Null unless the source fixes it.
  [[nodiscard]] const std::array<int, 3>* fixed_block() const;
};

/// How a source and those that it links are compiled, beside their own flags.
struct Choices {
  bool full = false;
  bool keeps_standard = false; ///< That of the flags, or else the C++17 of nvcc and hipcc. Otherwise it is C++20.
  bool adds_lambdas = false;
};

/// One source, and a way to compile it.
struct Proposal : Choices {
  const Source* source = nullptr;
  std::optional<std::vector<const Source*>> link{};
  std::vector<FoundKernel> kernels{};
  Words more_options{};                 ///< For a trial.
  std::map<std::string, Json> macros{}; ///< As constants of its kernels.
};

/// Gives each kernel a key of its own, as near to its name as a key can be.
void name_kernels(std::span<Proposal> proposals);

/// Whether a defaults file may have a constant of this name.
[[nodiscard]] bool can_name_a_constant(const std::string& name);

/// The defaults file. What all sources have in common goes to the program, and so do the macros in `of_program`.
[[nodiscard]] Json defaults_of(const std::string& name, const std::vector<Proposal>& proposals,
                               const std::vector<Target>& targets, const std::set<std::string>& of_program = {});

} // namespace kiln::cli::init
