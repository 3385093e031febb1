#include "tests/integration/conformance/suite/fixture.hpp"

#include <numeric>

namespace kiln::testing {
namespace {

/// What the tests of one target share.
struct Shared {
  std::optional<Device> device;
  Image image;
};

Shared prepare(const Target& nominal) {
  std::optional<Device> device;
  if (const DeviceList list = find_devices(nominal.backend()); !list.devices.empty())
    device = Device::for_target(nominal.backend() == Backend::cpu ? nominal.name() : list.devices.front().target);
  const Settings settings(Program::from_file(conformance_defaults()), device ? device->target() : nominal);
  return {device, compile(settings)};
}

class SharedByTarget : public ::testing::Environment {
public:
  const Shared& operator[](const std::string& target) {
    if (!made_.contains(target)) made_.emplace(target, prepare(Target(target)));
    return made_.at(target);
  }
  void TearDown() override { made_.clear(); }

private:
  std::map<std::string, Shared> made_;
};

SharedByTarget& shared_by_target = *static_cast<SharedByTarget*>(AddGlobalTestEnvironment(new SharedByTarget));

const auto all_targets = ::testing::Values("sm_90", "gfx90a", "cpu", "cpu:warp64");

std::string target_label(const ::testing::TestParamInfo<const char*>& info) {
  const Target target(info.param);
  return target.name() == "cpu:warp64" ? "cpu_warp64" : std::string(name_of(target.backend()));
}

} // namespace

std::filesystem::path conformance_defaults() {
  return source_path("tests/integration/conformance/kernels/conformance.json");
}

void Compiled::SetUp() { KILN_NEEDS_COMPILER(backend()); }

const Image& Compiled::image() { return shared_by_target[GetParam()].image; }

void Running::SetUp() {
  KILN_NEEDS_DEVICE(backend());
  module_ = device().load(image());
}

const Device& Running::device() { return *shared_by_target[GetParam()].device; }

void Running::expect_reversal(std::size_t bytes, const Grid& grid) const {
  const int count = static_cast<int>(bytes / sizeof(int));
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  const Buffer buffer(device(), values);
  module().kernel<void(int*, int)>("reverse").launch(grid, {}, buffer, count);
  for (int i = 0; i < count; ++i) values[i] = count - 1 - i + i % 4;
  EXPECT_EQ(buffer.download(), values) << bytes << " bytes";
}

std::vector<int> filled(int count, int factor, int offset) {
  std::vector<int> values(count);
  for (int i = 0; i < count; ++i) values[i] = i * factor + offset;
  return values;
}

unsigned churned(int rounds, int factor) {
  unsigned state = 1;
  for (int i = 0; i < rounds; ++i) state = (state ^ state >> 7U) * 2654435761U + factor;
  return state;
}

INSTANTIATE_TEST_SUITE_P(Conformance, Compiled, all_targets, target_label);
INSTANTIATE_TEST_SUITE_P(Conformance, Running, all_targets, target_label);

} // namespace kiln::testing
