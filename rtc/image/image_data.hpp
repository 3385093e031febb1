#pragma once

#include "rtc/plan/built_binary.hpp"

#include <kiln/image.hpp>
#include <kiln/options.hpp>

namespace kiln::detail {

struct AwaitedVariable {
  std::size_t index = 0; ///< Into its binary's variables.
  bool is_copied_by_host = false;
};

struct BinaryData {
  std::string name{};   ///< A file name for it.
  std::string source{}; ///< Binaries with one source hold copies of the same variables.
  std::string digest{}; ///< `key.digest` in hex.
  rtc::CacheKey key{};
  rtc::Binary compiled{};
  std::vector<std::size_t> kernels{}; ///< Into `Resolved::kernels`, in the order of its symbols.
  /// What each one's probe symbol holds: `digest`, or that of the kernel's own object or PTX.
  std::vector<std::string> probe_digests{};
  /// What it was assembled from, if it has late bounds. A bundle holds this too.
  std::optional<std::pair<rtc::CacheKey, rtc::Ir>> ptx{};
  std::vector<rtc::CompilerRun> runs{}; ///< That its build made for it.
  std::vector<AwaitedVariable> awaited{};
  rtc::EntryId entry{}; ///< Of `compiled`.
  rtc::EntryId ptx_entry{};
  std::optional<std::size_t> module{};  ///< Of an application, if that is where it comes from.
  bool is_as_built = false;             ///< No override touches that module.
  std::vector<std::string> constants{}; ///< The keys of the values for which its sources were compiled again.
  bool has_other_ir = false;            ///< That has changed its code.
};

struct ImageData {
  Settings settings;
  std::vector<BinaryData> binaries{};
  /// What an application's sources gave when they were compiled again. A bundle holds these too.
  std::vector<std::pair<rtc::CacheKey, rtc::Binary>> sources{};
  std::vector<CompiledKernel> kernels{};
  std::vector<Diagnostic> warnings{};
  CompileOptions options{}; ///< It was compiled with these, and so are the instances that come later.
};

} // namespace kiln::detail
