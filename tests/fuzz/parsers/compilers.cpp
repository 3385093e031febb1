#include "rtc/cuda/compiler/ptx_state.hpp"
#include "rtc/cuda/compiler/report.hpp"
#include "rtc/hip/compiler/code_object.hpp"
#include "rtc/hip/compiler/log.hpp"
#include "rtc/selftest/fp64/listing.hpp"
#include "rtc/signature/type_name.hpp"
#include "tests/fuzz/parsers/harness.hpp"

namespace kiln::fuzz {

/// The input serves as PTX, as an AMD disassembly and as both compilers' logs.
void assembly(std::string_view bytes) {
  accepts([&] { (void)selftest::scan_ptx(bytes, "f.ptx"); });
  (void)selftest::scan_amd(bytes);
  (void)rtc::cuda::resources_of("k", bytes, bytes);
  (void)rtc::cuda::variables_of(bytes);
  (void)rtc::cuda::without_statistics(bytes);
  (void)rtc::cuda::state_in(bytes);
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
