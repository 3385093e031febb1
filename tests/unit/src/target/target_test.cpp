#include "src/support/build_info.hpp"
#include "src/target/limits.hpp"
#include "tests/unit/src/params/fixture.hpp"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

#include <random>

namespace kiln::testing {
namespace {

TEST(Target, HasOneCanonicalSpelling) {
  const std::tuple<const char*, const char*, const char*, Backend, int> cases[] = {
      {" SM_90A ", "sm_90a", "sm_90", Backend::cuda, 32},
      {"sm_100f", "sm_100f", "sm_100", Backend::cuda, 32},
      {"gfx90a:xnack-:sramecc+:warp64", "gfx90a:sramecc+:xnack-", "gfx90a", Backend::hip, 64},
      {"gfx1100:warp32", "gfx1100", "gfx1100", Backend::hip, 32},
      {"gfx1100:warp64", "gfx1100:warp64", "gfx1100", Backend::hip, 64},
      {"CPU:warp64", "cpu:warp64", "cpu", Backend::cpu, 64}};
  for (const auto& [spelling, name, architecture, backend, warp_size] : cases) {
    const Target target(spelling);
    EXPECT_EQ(target.name(), name);
    EXPECT_EQ(target.architecture(), architecture);
    EXPECT_EQ(target.backend(), backend);
    EXPECT_EQ(target.warp_size(), warp_size);
  }
}

TEST(Target, RefusesWhatNoDeviceIs) {
  for (const char* spelling : {"",
                               "native",
                               "sm_",
                               "sm_9",
                               "sm_35",
                               "sm_91",
                               "sm_090",
                               "sm_80a",
                               "sm_90f",
                               "sm_90:warp64",
                               "sm_90:xnack+",
                               "gfx803",
                               "gfx90z",
                               "gfx907",
                               "gfx90a:",
                               "gfx90a:warp32",
                               "gfx90a:xnack",
                               "gfx90a:xnack+:xnack-",
                               "gfx1030:xnack+",
                               "cpu:warp16",
                               "hopper"})
    EXPECT_THROW(Target{spelling}, InputError) << spelling;
}

TEST(Target, ANewerOneTakesItsPredecessorsLimits) {
  for (const auto& [newer, older] : {std::pair{"sm_105", "sm_103"},
                                     {"sm_130a", "sm_121"},
                                     {"gfx960", "gfx950"},
                                     {"gfx1210", "gfx1201"},
                                     {"gfx1252", "gfx1251"}}) {
    EXPECT_FALSE(is_known(Target(newer)));
    EXPECT_EQ(limits_of(Target(newer)).architecture, older);
  }
  for (const Limits& row : known_architectures()) EXPECT_TRUE(is_known(Target(row.architecture)));
}

TEST(Limits, AreTheVendorsForTheNewestTargets) {
  EXPECT_EQ(occupancy(Target("sm_107a"), 256, {}, 0).blocks, 4);
  EXPECT_EQ(occupancy(Target("sm_107"), 32, {}, 0).blocks, 16);
  for (const Target& target : {Target("gfx1250"), Target("gfx1251:xnack+")}) {
    EXPECT_EQ(occupancy(target, 256, {}, 65536).blocks, 5);
    EXPECT_EQ(occupancy(target, 128, {.registers = 1024}, 320 << 10).blocks, 1);
    EXPECT_EQ(occupancy(target, 128, {.registers = 97}, 0).blocks, 9);
  }
}

TEST(Limits, ADetectedDevicesOwnWin) {
  Target target("sm_130");
  DeviceLimits{.threads_per_multiprocessor = 4096, .shared_per_block = 300 << 10}.apply_to(target);
  Settings settings(
      Program::from_text(R"({"name": "p", "kernels": {"k": {"threads": 1024, "min_blocks": 4}}})", "p.json"), target);
  EXPECT_NO_THROW(settings.check());
  EXPECT_THROW(settings.for_target(Target("sm_130")).check(), InputError);
  EXPECT_NO_THROW(settings.set("k.min_blocks", 1).set("k.shared_bytes", 300 << 10).check());
}

TEST(Occupancy, SaysWhatLimitsIt) {
  const std::tuple<const char*, int, Resources, int, const char*> cases[] = {
      {"sm_90", 256, {.registers = 32}, 8, "threads"},
      {"sm_90", 32, {.registers = 32}, 32, "blocks"},
      {"sm_90", 256, {.registers = 64}, 4, "registers"},
      {"sm_90", 256, {.shared_bytes = 49152}, 4, "shared memory"},
      {"gfx906", 256, {.registers = 25}, 9, "registers"},
      {"gfx906", 256, {.registers = 8, .scalar_registers = 102}, 7, "registers"},
      {"gfx906", 64, {}, 40, "threads"},
      {"gfx90a", 256, {.registers = 129}, 3, "registers"},
      {"gfx1100", 128, {.registers = 97}, 12, "registers"},
      {"gfx1100:warp64", 256, {.registers = 97}, 7, "registers"}};
  for (const auto& [target, threads, resources, blocks, cause] : cases) {
    const Occupancy result = occupancy(Target(target), threads, resources, 0);
    EXPECT_EQ(result.blocks, blocks) << target;
    EXPECT_EQ(result.limited_by, cause) << target;
  }
  EXPECT_EQ(occupancy(Target("sm_90"), 256, {.registers = 64}, 0).fraction, 0.5);
}

TEST(Occupancy, EqualsTheToolkitsCalculator) {
#if __has_include(<cuda_occupancy.h>)
  std::mt19937 random(4);
  const auto up_to = [&](int most) { return static_cast<int>(random() % static_cast<unsigned>(most + 1)); };
  int compared = 0;
  for (const Limits& limits : known_architectures()) {
    if (!limits.architecture.starts_with("sm_")) continue;
    const int number = std::stoi(std::string(limits.architecture.substr(3)));
    cudaOccDeviceProp device;
    device.computeMajor = number / 10;
    device.computeMinor = number % 10;
    device.maxThreadsPerBlock = limits.threads_per_block;
    device.maxThreadsPerMultiprocessor = limits.threads_per_multiprocessor;
    device.regsPerBlock = number == 53 || number == 62 ? 32768 : 65536;
    device.regsPerMultiprocessor = limits.registers_per_multiprocessor;
    device.warpSize = 32;
    device.sharedMemPerBlock = limits.static_shared_per_block;
    device.sharedMemPerMultiprocessor = limits.shared_per_multiprocessor;
    device.numSms = 1;
    device.sharedMemPerBlockOptin = limits.shared_per_block;
    device.reservedSharedMemPerBlock = limits.shared_reserved_per_block;
    const Target target(limits.architecture);
    for (int round = 0; round < 4000; ++round) {
      const int threads = 1 + up_to(1023 >> up_to(5));
      const Resources used{.registers = up_to(255 >> up_to(3)), .shared_bytes = up_to(49152 >> up_to(16))};
      const int dynamic = up_to(limits.shared_per_block >> up_to(16));
      cudaOccFuncAttributes function;
      function.maxThreadsPerBlock = 1024;
      function.numRegs = used.registers;
      function.sharedSizeBytes = used.shared_bytes;
      function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
      function.maxDynamicSharedSizeBytes = dynamic;
      function.numBlockBarriers = 1;
      const cudaOccDeviceState state;
      cudaOccResult expected{};
      const cudaOccError status =
          cudaOccMaxActiveBlocksPerMultiprocessor(&expected, &device, &function, &state, threads, dynamic);
      if (status == CUDA_OCC_ERROR_UNKNOWN_DEVICE) break; // An older toolkit.
      ASSERT_EQ(status, CUDA_OCC_SUCCESS) << target.name();
      ASSERT_EQ(occupancy(target, threads, used, dynamic).blocks, expected.activeBlocksPerMultiprocessor)
          << target.name() << ": " << threads << " threads, " << used.registers << " registers, " << used.shared_bytes
          << " + " << dynamic;
      ++compared;
    }
  }
  EXPECT_GT(compared, 50000);
#else
  GTEST_SKIP() << "the CUDA toolkit's cuda_occupancy.h is not installed";
#endif
}

TEST(Limits, ThreadsAndBlocksOnAnSmAreThoseThatPtxasKnows) {
  const std::filesystem::path ptxas = std::filesystem::path(build_info::cuda_root()) / "bin/ptxas";
  KILN_SKIP_IF(std::filesystem::exists(ptxas) ? "" : "the CUDA toolkit's ptxas is not installed");
  const Scratch scratch;
  int checked = 0;
  for (const Limits& limits : known_architectures()) {
    const std::string name(limits.architecture);
    if (!name.starts_with("sm_")) continue;
    std::string ptx = ".version 8.0\n.target sm_50\n.address_size 64\n";
    const auto entry = [&](const std::string& kernel, int threads, int blocks) {
      ptx += ".entry " + kernel + "() .maxntid " + std::to_string(threads) + " .minnctapersm " +
             std::to_string(blocks) + " {ret;}\n";
    };
    entry("fits_threads", 256, limits.threads_per_multiprocessor / 256);
    entry("fits_blocks", 32, limits.blocks_per_multiprocessor);
    entry("over_threads", 256, limits.threads_per_multiprocessor / 256 + 1);
    entry("over_blocks", 32, limits.blocks_per_multiprocessor + 1);
    const Ran ran = run({ptxas, "-arch=" + name, scratch.write("k.ptx", ptx), "-o", scratch / "k.cubin"});
    if (ran.err.find("is not defined for option") != std::string::npos) continue;
    EXPECT_THAT(ran.err, AllOf(HasSubstr("over_threads"), HasSubstr("over_blocks"), Not(HasSubstr("fits_")))) << name;
    ++checked;
  }
  EXPECT_GE(checked, 6);
}

} // namespace
} // namespace kiln::testing
