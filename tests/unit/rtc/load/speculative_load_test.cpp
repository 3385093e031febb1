#include "rtc/build/build.hpp"
#include "rtc/load/speculative_load.hpp"
#include "src/support/access.hpp"
#include "tests/unit/rtc/project.hpp"

namespace kiln::testing {
namespace {

std::string writes(const std::string& kernel, const std::string& value) {
  return "#include \"value.h\"\n__device__ int runs;\n__global__ void " + kernel + "(int* p) { *p = " + value +
         " + runs++; }";
}

const std::string counting =
    R"("kernels": {"a": {"source": "a.cu", "threads": 1}, "b": {"source": "b.cu", "threads": 1}})";
const std::map<std::string, std::string> counting_files{
    {"a.cu", writes("a", "VALUE")}, {"b.cu", writes("b", "20")}, {"value.h", "#define VALUE 10"}};

TEST(SpeculativeLoad, ServesOnlyTheBinariesThatTheImageStillHas) {
  KILN_NEEDS_DEVICE(Backend::cpu);
  const Project project(counting, counting_files);
  const std::shared_ptr<rtc::Driver> driver = rtc::cpu::open_device(32);
  const auto served = [&](const std::string& added_to_first = "") {
    detail::Scheduler scheduler({});
    rtc::SpeculativeLoad early(scheduler.cache(), *driver, project.settings("cpu"));
    detail::ImageData image = detail::Access::impl(detail::Build(scheduler).run({project.settings("cpu")}).whole());
    image.binaries.front().compiled.code += added_to_first;
    early.finish();
    std::vector<bool> all;
    all.reserve(image.binaries.size());
    for (const detail::BinaryData& binary : image.binaries) all.push_back(early.take(binary.compiled) != nullptr);
    return all;
  };
  EXPECT_THAT(served(), ElementsAre(false, false));
  EXPECT_THAT(served(), ElementsAre(true, true));
  project.write("b.cu", writes("b", "21"));
  EXPECT_THAT(served(), ElementsAre(true, false));
  EXPECT_THAT(served(), ElementsAre(true, true));

  // As after a change to a system header, which keeps the entry's name.
  EXPECT_THAT(served(" "), ElementsAre(false, true));
}

TEST_P(EveryDevice, CompileAndLoadRunsTodaysSourceWithVariablesOfItsOwn) {
  const Project project(counting, counting_files);
  const Device on = device();
  const Settings settings(Program::from_file(project.defaults()), on.target());
  const auto run = [&](const Module& module) {
    Buffer<int> result(on, 1);
    module.kernel<void(int*)>("a").launch(blocks(1), {}, result.data());
    return result.download().front();
  };
  const Module cold = on.compile_and_load(settings);
  EXPECT_EQ(run(cold), 10);
  EXPECT_EQ(run(cold), 11);
  const Module warm = on.compile_and_load(settings);
  EXPECT_TRUE(warm.image().kernel("a").cached);
  EXPECT_EQ(run(warm), 10);
  project.write("value.h", "#define VALUE 30");
  EXPECT_EQ(run(on.compile_and_load(settings)), 30);
  project.write("value.h", "#error no value");
  EXPECT_THROW((void)on.compile_and_load(settings), CompileError);
}

} // namespace
} // namespace kiln::testing
