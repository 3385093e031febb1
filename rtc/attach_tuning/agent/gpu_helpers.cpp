#include "rtc/attach_tuning/agent/gpu_helpers.hpp"

#include "rtc/tune/reached_memory.hpp"

namespace kiln::rtc::attach {
namespace {

constexpr std::size_t sum_bytes = 32 * sizeof(std::uint64_t);

// As PTX, so that a node needs no compiler. `kiln_digest` mixes each word with its position, one to one, and adds them
// up in one sum for each lane.
constexpr const char* helpers_ptx = R"(
.version 7.0
.target sm_50
.address_size 64

.visible .entry kiln_digest(.param .u64 words, .param .u64 count, .param .u64 sums) {
  .reg .pred done;
  .reg .u32 block, blocks, thread, lane;
  .reg .u64 start, end, at, step, place, word, high, sum;
  ld.param.u64 start, [words];
  ld.param.u64 end, [count];
  mov.u32 block, %ctaid.x;
  mov.u32 blocks, %nctaid.x;
  mov.u32 thread, %tid.x;
  mad.lo.u32 thread, block, 256, thread;
  cvt.u64.u32 at, thread;
  mul.wide.u32 step, blocks, 256;
  mov.u64 sum, 0;
next:
  setp.ge.u64 done, at, end;
  @done bra finish;
  mad.lo.u64 place, at, 8, start;
  ld.global.u64 word, [place];
  mad.lo.u64 word, at, 0x9e3779b97f4a7c15, word;
  shr.u64 high, word, 30;
  xor.b64 word, word, high;
  mul.lo.u64 word, word, 0xbf58476d1ce4e5b9;
  shr.u64 high, word, 27;
  xor.b64 word, word, high;
  mul.lo.u64 word, word, 0x94d049bb133111eb;
  shr.u64 high, word, 31;
  xor.b64 word, word, high;
  add.u64 sum, sum, word;
  add.u64 at, at, step;
  bra next;
finish:
  ld.param.u64 place, [sums];
  mov.u32 lane, %laneid;
  mad.wide.u32 place, lane, 8, place;
  red.global.add.u64 [place], sum;
  ret;
}

.visible .entry kiln_pause() {
  .reg .pred waits;
  .reg .u32 start, passed;
  mov.u32 start, %clock;
again:
  mov.u32 passed, %clock;
  sub.u32 passed, passed, start;
  setp.lt.u32 waits, passed, 100000;
  @waits bra again;
  ret;
}
)";

} // namespace

std::shared_ptr<CUmod_st> load_module(const char* code) {
  const cuda::DriverApi& api = cuda::driver_api();
  CUmodule module = nullptr;
  api.check(api.cuModuleLoadDataEx(&module, code, 0, nullptr, nullptr), "load a module");
  return {module, api.cuModuleUnload};
}

GpuHelpers::GpuHelpers(Driver& driver)
    : driver_(driver), module_(load_module(helpers_ptx)), sums_(tuning::device_memory(driver, sum_bytes)) {
  const cuda::DriverApi& api = cuda::driver_api();
  api.check(api.cuModuleGetFunction(&digest_, module_.get(), "kiln_digest"), "find a kernel");
  api.check(api.cuModuleGetFunction(&pause_, module_.get(), "kiln_pause"), "find a kernel");
}

Digest GpuHelpers::digest_of(std::span<char> memory) const {
  constexpr std::size_t word = sizeof(std::uint64_t);
  constexpr std::size_t least_words = 4096;
  std::size_t words = memory.size() / word;
  if (words < least_words || reinterpret_cast<std::uintptr_t>(memory.data()) % word != 0) words = 0;
  Digest digest;
  const auto add = [&](const void* start, std::size_t size) {
    std::string bytes(size, '\0');
    if (size != 0) driver_.copy_and_wait(bytes.data(), start, size, nullptr);
    digest = digest.then(bytes);
  };
  if (words != 0) {
    void* start = memory.data();
    void* sums = sums_.get();
    std::array<void*, 3> arguments{static_cast<void*>(&start), &words, static_cast<void*>(&sums)};
    driver_.fill(sums, 0, sum_bytes, nullptr);
    const cuda::DriverApi& api = cuda::driver_api();
    api.check(api.cuLaunchKernel(digest_, 8 * driver_.info().multiprocessors, 1, 1, 256, 1, 1, 0, nullptr,
                                 arguments.data(), nullptr),
              "compare memory");
    add(sums, sum_bytes);
  }
  add(memory.data() + (words * word), memory.size() - (words * word));
  return digest;
}

void GpuHelpers::pause() const {
  const cuda::DriverApi& api = cuda::driver_api();
  api.check(api.cuLaunchKernel(pause_, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), "launch a kernel");
}

} // namespace kiln::rtc::attach
