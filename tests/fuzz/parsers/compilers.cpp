#include "rtc/cuda/ir/assemble.hpp"
#include "rtc/cuda/ir/ptx_symbols.hpp"
#include "rtc/diagnostics/log.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/ir.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/selftest/fp64/listing.hpp"
#include "rtc/signature/type_name.hpp"
#include "tests/fuzz/parsers/harness.hpp"

namespace kiln::fuzz {

/// The input serves as PTX, as LLVM text, as an AMD disassembly and as both compilers' logs.
void assembly(std::string_view bytes) {
  accepts([&] { (void)selftest::scan_ptx(bytes, "f.ptx"); });
  (void)selftest::scan_amd(bytes);
  const std::vector<rtc::KernelSymbol> kernels{{.symbol = "k"}, {.symbol = "k"}};
  const std::vector<rtc::Bounds> bounds{{.threads = 32, .min_blocks = 2}, {.threads = 64, .max_registers = 32}};
  accepts<rtc::Failure>([&] { (void)rtc::cuda::inspection_of(bytes, {}, {}); });
  accepts<rtc::Failure>([&] {
    (void)rtc::cuda::assemble(
        {.codegen = {.target = "sm_90"}, .ir = rtc::cuda::ir_of(bytes, kernels, {}, true), .bounds = bounds},
        [&](const std::string&, bool) { return rtc::cuda::MachineCode{"", std::string(bytes)}; });
  });
  accepts<rtc::Failure>([&] {
    std::vector<rtc::KernelSymbol> bounded = kernels;
    (void)rtc::hip::ir_of(std::string(bytes), {.reports_uses = true});
    (void)rtc::hip::with_bounds({.ir = {.modules = {std::string(bytes)}, .symbols = {kernels}}, .bounds = bounds},
                                bounded);
  });
  (void)rtc::parse_log(bytes);
  (void)rtc::hip::without_temporary_folders(rtc::hip::readable_log(bytes));
}

void elf_file(std::string_view bytes) {
  accepts<Error>([&] {
    const rtc::ElfFile file(bytes);
    (void)rtc::hip::kernel_resources(file);
  });
}

/// Two names, a line each.
void type_name(std::string_view bytes) {
  const std::string_view host = bytes.substr(0, bytes.find('\n'));
  const std::string_view kernel = bytes.substr(std::min(bytes.size(), host.size() + 1));
  (void)rtc::readable_type(host);
  if (!host.ends_with('*'))
    require(rtc::same_type(host, kernel) == rtc::same_type(kernel, host), "only a pointer may gain const");
  else
    (void)rtc::same_type(host, kernel);
}

} // namespace kiln::fuzz
