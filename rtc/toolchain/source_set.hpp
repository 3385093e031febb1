#pragma once

#include "rtc/toolchain/toolchain.hpp"

#include <array>
#include <string_view>

// What a front end gets.
namespace kiln::rtc {

/// PTX has no way to spell a `"` in a file's name.
inline constexpr const char* quote_in_a_name = "%kiln22";

struct SourceFile {
  std::string name{}; ///< As `#include` spells it. It may hold `/`, never `..`.
  std::string text{};
  bool is_builtin = false;
};

struct SourceKernel {
  std::string entry{};
  /// `&probe` is an empty `__global__` function template instance, which the binary must hold under its
  /// mangled name. That name carries the unit's digest and the kernel's signature.
  std::string probe{};
  std::array<int, 3> threads{};
  std::string name{};           ///< An identifier, unique in the program.
  bool takes_any_block = false; ///< Up to the size of `threads`.
};

/// PTX does not mark what is const, so the source's text says which variables to keep from the host.
struct ConstantNames {
  std::string wrapper{};                ///< `NAME::params::`
  std::vector<std::string> constants{}; ///< What the program's files declare const; unqualified and sorted.
  std::vector<std::string> variables{}; ///< What they declare otherwise; likewise.

  [[nodiscard]] bool is_wrappers(std::string_view name) const { return !wrapper.empty() && name.starts_with(wrapper); }
  [[nodiscard]] bool declares_variable(std::string_view name) const;
  /// Whether it is a constant of the program's or of a toolkit's library.
  [[nodiscard]] bool declares_constant(std::string_view name) const;
};

/// One source's worth. Its files are all of the user's that the compiler may read: no folder of the user's is searched.
/// They carry `#line`, so logs and line tables name the user's files.
struct SourceSet {
  /// The header that holds a precompiled prefix. `text` is what follows it.
  static constexpr std::string_view prefix_header = "kiln_prefix.h";
  /// The text of a header that a prefix may see to exist, but may not read.
  static constexpr std::string_view withheld = "#error this header differs between the sources of a prefix\n";

  static constexpr std::size_t name_length = 21;

  Codegen codegen{};
  std::string name{}; ///< An identifier of that length, which differs between the sources of a program.
  std::string text{};
  std::vector<SourceFile> headers{};      ///< The user's, the wrapper, and the built-in ones that these reach.
  std::vector<std::string> system_dirs{}; ///< Absolute.
  std::vector<SourceKernel> kernels{};
  ConstantNames constants{};
  bool relocatable = false; ///< The IR is to be an object, for a link.
  bool as_text = false;     ///< That object is for reading its symbols, so NVIDIA's is PTX.
  /// hiprtc is to read the host's standard library in place of the built-in one, and NVRTC may read more of libcu++
  /// than the source names. Either lists those files in `Inputs::headers`.
  bool has_full_library = false;
  bool has_prefix = false;    ///< It goes to a fork of the process that has precompiled its prefix.
  bool reports_uses = false;  ///< Whether `Symbols::uses` is wanted.
  bool reports_asked = false; ///< Whether `Ir::asked` is wanted.

  /// Whether the toolchain has header folders of its own.
  [[nodiscard]] bool has_library() const { return codegen.toolchain.header_dirs.size() > system_dirs.size(); }
};

void fields(auto& io, SourceFile& f) { io(f.name, f.text, f.is_builtin); }
void fields(auto& io, SourceKernel& k) {
  io(k.entry, k.probe, k.threads[0], k.threads[1], k.threads[2], k.name, k.takes_any_block);
}
void fields(auto& io, ConstantNames& c) { io(c.wrapper, c.constants, c.variables); }
void fields(auto& io, SourceSet& s) {
  io(s.codegen, s.name, s.text, s.headers, s.system_dirs, s.kernels, s.constants, s.relocatable, s.has_full_library,
     s.has_prefix, s.reports_uses, s.reports_asked, s.as_text);
}

/// `-DNAME=VALUE` or `-UNAME`
[[nodiscard]] bool is_macro(const std::string& option);
/// Those among the options, as directives.
[[nodiscard]] std::string macros_in(const std::vector<std::string>& options);

/// `&entry`, or for `k(float*)` a cast of `&k`.
[[nodiscard]] std::string address_of(std::string_view entry);
/// For a compiler that takes no name expressions: C++ that puts the addresses of each kernel and its probe, in this
/// order, into the device variable `address_table(kernel)`.
[[nodiscard]] std::string address_tables(const std::vector<SourceKernel>& kernels);
[[nodiscard]] std::string address_table(const SourceKernel& kernel);

} // namespace kiln::rtc
