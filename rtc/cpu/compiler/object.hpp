#pragma once

#include "rtc/backend/elf.hpp"
#include "rtc/backend/job.hpp"

#include <set>

// What the object file says, between compiling and linking.
namespace kiln::rtc::cpu {

[[nodiscard]] std::string source_name(std::string_view symbol);
[[nodiscard]] bool is_writable(const ElfFile& object, const ElfFile::Symbol& symbol);
/// Each variable whose initial value holds an address, with the symbol that it is of.
[[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> addresses_in_data(const ElfFile& object);

/// Holds the address of each kernel's probe, in the job's order.
constexpr const char* probes_section = "kiln.probes";

[[nodiscard]] std::vector<std::string> probe_symbols(const ElfFile& object);
[[nodiscard]] std::vector<OutputVariable> variables_of(const ElfFile& object);
/// As `Output::state`.
[[nodiscard]] std::vector<std::string> state_of(const ElfFile& object);
/// One for each copy that a linked library has of the objects' variables.
[[nodiscard]] std::vector<OutputVariable> copies_in(const ElfFile& library,
                                                    const std::vector<OutputVariable>& variables);

/// What the object uses and does not define.
struct Needs {
  std::set<std::string> shared_arrays{}; ///< Each `extern __shared__` name.
  std::set<std::string> aborts{};        ///< Library functions that would end the application.
  bool asserts = false;
  bool cxx_runtime = false;
};

void add_needs(const ElfFile& object, Needs& needs);

} // namespace kiln::rtc::cpu
