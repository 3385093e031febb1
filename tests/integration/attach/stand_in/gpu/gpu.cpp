#include "tests/integration/attach/stand_in/gpu/gpu.hpp"

#include "rtc/cuda/ir/cubin.hpp"
#include "src/support/digest.hpp"
#include "src/support/text.hpp"

#include <elf.h>

#pragma weak stand_in_execute

namespace stand_in {
namespace {

using kiln::rtc::ElfFile;
using kiln::rtc::record_at;

std::vector<std::size_t> parameter_sizes_in(std::string_view info) {
  constexpr char with_a_length = 4;
  constexpr char parameter = 0x17;
  std::vector<std::size_t> sizes;
  for (std::size_t at = 0; at < info.size();
       at += 4 + (info[at] == with_a_length ? record_at<std::uint16_t>(info, at + 2) : 0)) {
    if (info[at + 1] != parameter) continue;
    const std::size_t index = record_at<std::uint16_t>(info, at + 8);
    sizes.resize(std::max(sizes.size(), index + 1));
    sizes[index] = record_at<std::uint32_t>(info, at + 12) >> 18U;
  }
  return sizes;
}

} // namespace

Gpu& gpu() {
  static auto* const own = new Gpu;
  return *own;
}

CUmod_st& Gpu::load(std::string_view code) {
  const std::lock_guard lock(mutex);
  CUmod_st& module = modules.emplace_back();
  for (const ElfFile file(code); const ElfFile::Symbol& symbol : file.symbols) {
    const std::string name(symbol.name);
    if (kiln::rtc::cuda::is_kernel(symbol))
      module.functions[name] = {&module, name, std::string(file.sections.at(symbol.section).bytes),
                                parameter_sizes_in(file.section(".nv.info." + name)->bytes)};
    else if (symbol.type != STT_FUNC && symbol.size != 0)
      module.variables[name].resize(symbol.size);
  }
  return module;
}

void* Gpu::allocate(std::size_t bytes, bool is_the_hosts) {
  const std::lock_guard lock(mutex);
  std::string room;
  room.reserve(bytes + 64); // So it stays in place, and touches no other.
  room.resize(bytes);
  char* start = room.data();
  memory.emplace(start, Allocation{std::move(room), is_the_hosts});
  return start;
}

const Allocation* Gpu::allocation_at(const void* address) {
  const std::lock_guard lock(mutex);
  const auto below = memory.lower_bound(static_cast<const char*>(address));
  return below != memory.end() && std::less{}(address, below->first + below->second.bytes.size()) ? &below->second
                                                                                                  : nullptr;
}

void Gpu::execute(const CUfunc_st& function, unsigned threads, void** arguments, bool is_replay) {
  const std::lock_guard lock(mutex);
  const std::string& symbol = function.symbol;
  const StandInLaunch launch{symbol.substr(0, symbol.find('$')),
                             !function.module->is_the_applications || kiln::has(symbol, "$variant"),
                             is_replay,
                             function.code,
                             threads,
                             arguments,
                             &function.module->variables};
  if (symbol == "kiln_digest")
    *launch.argument<std::uint64_t*>(2) =
        kiln::Digest::of({launch.argument<char*>(0), 8 * launch.argument<std::size_t>(1)}).low;
  else if (symbol != "kiln_pause")
    clock += stand_in_execute(launch);
}

} // namespace stand_in
