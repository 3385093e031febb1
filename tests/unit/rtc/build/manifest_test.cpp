#include "rtc/build/build.hpp"
#include "rtc/load/preloader.hpp"
#include "src/support/access.hpp"
#include "src/support/wire.hpp"
#include "tests/unit/rtc/project.hpp"

#include <kiln/bundle.hpp>

#include <sys/stat.h>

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

class Manifest : public Nvrtc {};

std::optional<rtc::RecalledBuild> recall(const Settings& settings, const rtc::BinaryHandler& on_binary = {}) {
  detail::Scheduler scheduler({});
  return rtc::recall_build(scheduler.cache(), rtc::manifest_key({settings}, false).value(), settings, on_binary);
}

std::vector<std::filesystem::path> files_of_kind(const Project& project, const std::string& extension) {
  std::vector<std::filesystem::path> found;
  for (const auto& entry : std::filesystem::directory_iterator(project / "cache"))
    if (entry.path().extension() == extension) found.push_back(entry.path());
  return found;
}

/// All that an application can see of a compile.
std::vector<std::string> outcome_of(const Settings& settings) {
  std::vector<std::string> seen;
  CompileProgress last;
  const Image image = compile(settings, {.on_notice = [&](const Diagnostic& notice) { seen.push_back(notice.text()); },
                                         .on_progress = [&](const CompileProgress& progress) { last = progress; }});
  seen.push_back(wire::pack(last.total, last.done, last.cached));
  for (const Diagnostic& warning : image.warnings()) seen.push_back(warning.text());
  for (const CompiledKernel& kernel : image.kernels())
    seen.push_back(wire::pack(kernel.name, kernel.signature, kernel.resources, kernel.cached, kernel.binary));
  for (const Binary& binary : image.binaries()) seen.push_back(wire::pack(binary.name, binary.digest));
  seen.push_back(Digest::of(pack_bundle({&image, 1})).hex());
  return seen;
}

TEST_F(Manifest, GivesWhatAPlanDoes) {
  const Project project(R"("kernels": {"warns": {"source": "w.cu", "threads": 32},
                                       "late": {"source": "l.cu", "threads": 64, "bounds": "late"},
                                       "links": {"source": "k.cu", "threads": 96, "link": ["f.cu"]}})",
                        {{"w.cu", "__constant__ int c; __global__ void warns(int* p) { int unused; *p = c; }"},
                         {"l.cu", "__global__ void late(const char** p) { *p = __DATE__; }"},
                         {"k.cu", "__device__ int f(); __global__ void links(int* p) { *p = f(); }"},
                         {"f.cu", "__device__ int f() { return 3; }"}});
  (void)outcome_of(project.settings());
  for (const auto& file : files_of_kind(project, ".kiln-hash")) remove(file);
  ASSERT_FALSE(recall(project.settings()));
  const std::vector<std::string> planned = outcome_of(project.settings());
  EXPECT_THAT(planned, Contains(HasSubstr("unused")));
  ASSERT_TRUE(recall(project.settings()));
  EXPECT_EQ(outcome_of(project.settings()), planned);
}

TEST_F(Manifest, HoldsUntilAFileThatTheBuildTriedChanges) {
  const Project project(R"("include_dirs": ["first", "second"], "system_include_dirs": ["library"],)" + one_kernel,
                        {{"k.cu", "#include <value.h>\n#include <library.h>\n#include <cuda/std/array>\n"
                                  "__global__ void k(int* p) { *p = VALUE + LIBRARY; }"},
                         {"first/other.h", ""},
                         {"second/value.h", "#define VALUE 1"},
                         {"library/library.h", "#define LIBRARY 1"}});
  const std::vector<std::pair<std::string, std::string>> edits{
      {"second/value.h", "#define VALUE 2"},      {"first/value.h", "#define VALUE 3"},
      {"library/library.h", "#define LIBRARY 2"}, {"second/cuda/std/array", "// In a folder that was missing."},
      {"k.cu", "__global__ void k(int*) {}"},     {"p.json", project.read("p.json") + "\n"}};
  for (const auto& [name, text] : edits) {
    (void)project.build();
    project.write("first/other.h", text);
    EXPECT_TRUE(recall(project.settings())) << name;
    project.write(name, text);
    EXPECT_FALSE(recall(project.settings())) << name;
  }
}

TEST_F(Manifest, IsForOneTargetAndOneSetOfValues) {
  const Project project(counting, counting_files);
  const auto with = [&](int threads) { return project.settings().set("a.threads", threads); };
  const auto with_file = [&](const std::string& threads) {
    return project.settings().apply_text(R"({"set": {"a.threads": )" + threads + "}}");
  };
  const auto assigned = [&](const std::string& threads) {
    return project.settings().apply_assignment("a.threads=" + threads);
  };
  for (const Settings& settings : {project.settings(), with(2), with_file("2"), assigned("2")}) {
    EXPECT_FALSE(recall(settings));
    (void)compile(settings);
    EXPECT_TRUE(recall(settings));
  }
  for (const Settings& settings : {project.settings("sm_80"), with(3), with_file("3"), assigned("3")})
    EXPECT_FALSE(recall(settings));
  EXPECT_FALSE(compile(project.settings(), {.assembly = true}).binaries().front().assembly.empty());
  EXPECT_FALSE(compile(project.settings(), {.debug_info = true}).kernel("a").cached);
}

TEST_F(Manifest, SeesFilesInMemoryAndEmbeddedOnes) {
  const Project project(one_kernel, {});
  const std::string defaults = project.read("p.json");
  const std::array<std::string, 2> texts{"__global__ void k(int*) {}", "__global__ void k(char*) {}"};
  const std::array<detail::EmbeddedFile, 2> embedded{{{"k.cu", texts[0], 0}, {"k.cu", texts[1], 0}}};
  const auto version = [&](bool is_embedded, std::size_t at) {
    return Settings(is_embedded ? detail::embedded_program("p.json", defaults, {&embedded.at(at), 1}, "")
                                : Program::from_memory(defaults, {{"k.cu", texts.at(at)}}, project.defaults()),
                    Target("sm_90"));
  };
  for (const bool is_embedded : {false, true}) {
    (void)compile(version(is_embedded, 0));
    EXPECT_TRUE(recall(version(is_embedded, 0)));
    EXPECT_EQ(compile(version(is_embedded, 1)).kernel("k").signature, "void(char*)");
  }
}

TEST_F(Manifest, NeedsEachOfItsEntries) {
  const Project project(R"("kernels": {"k": {"source": "k.cu", "threads": 96, "link": ["f.cu"]}})",
                        {{"k.cu", "__device__ int f(); __global__ void k(int* p) { *p = f(); }"},
                         {"f.cu", "__device__ int f() { return 3; }"}});
  (void)project.build();
  const std::vector<std::filesystem::path> entries = files_of_kind(project, ".kiln-entry");
  EXPECT_THAT(entries, SizeIs(3));
  for (const std::filesystem::path& entry : entries) {
    EXPECT_TRUE(recall(project.settings()));
    rename(entry, project / "evicted");
    EXPECT_FALSE(recall(project.settings()));
    rename(project / "evicted", entry);
  }
}

// A system header is not in an entry's name, so another build may put other code under the same one.
TEST(ManifestOnTheCpu, KnowsAnEntryThatWasOverwritten) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Project project(
      R"("system_include_dirs": ["library"],)" + one_kernel,
      {{"k.cu", "#include <library.h>\n__global__ void k(Number*) {}"}, {"library/library.h", "using Number = int;"}});
  EXPECT_EQ(project.build("cpu").kernel("k").signature, "void(int*)");
  project.write("library/library.h", "using Number = char;");
  (void)compile(project.settings("cpu").set("k.threads", 64));
  const Image image = project.build("cpu");
  EXPECT_TRUE(image.kernel("k").cached);
  EXPECT_EQ(image.kernel("k").signature, "void(char*)");
}

TEST(ManifestOnTheCpu, FollowsTheCompilerAndTheVariablesThatItIgnores) {
  KILN_NEEDS_COMPILER(Backend::cpu);
  const Project project(counting, counting_files);
  (void)project.build("cpu");
  for (const auto& [name, value] : {std::pair("CPATH", "/usr/include"), {"KILN_CXX", "c++ -DOTHER"}}) {
    EXPECT_TRUE(recall(project.settings("cpu")));
    const ScopedVariable changed(name, value);
    EXPECT_FALSE(recall(project.settings("cpu"))) << name;
  }
}

TEST(ManifestOnTheCpu, HasAPreloaderServeOnlyTheImageThatItRecalled) {
  KILN_NEEDS_DEVICE(Backend::cpu);
  const Project project(counting, counting_files);
  const std::shared_ptr<rtc::Driver> driver = rtc::cpu::open_device(32);
  const auto served = [&] {
    detail::Scheduler scheduler({});
    rtc::Preloader early(*driver);
    const Image image =
        detail::Build(scheduler).run({project.settings("cpu")}, std::bind_front(&rtc::Preloader::add, &early)).whole();
    return std::ranges::count_if(detail::Access::impl(image).binaries,
                                 [&](const auto& binary) { return early.take(binary.compiled).has_value(); });
  };
  EXPECT_EQ(served(), 0);
  EXPECT_EQ(served(), 2);
  project.write("b.cu", writes("b", "21"));
  EXPECT_EQ(served(), 0);
  EXPECT_EQ(served(), 2);
}

TEST(ManifestOnTheCpu, HasAPreloaderUnloadAStaleImageBeforeTheNewOneLoads) {
  KILN_NEEDS_DEVICE(Backend::cpu);
  const Project project(counting, counting_files);
  const std::shared_ptr<rtc::Driver> driver = rtc::cpu::open_device(32);
  const Image stale = project.build("cpu");
  const auto& binaries = detail::Access::impl(stale).binaries;
  const auto first = std::make_shared<const rtc::Binary>(binaries[0].compiled);
  const auto second = std::make_shared<const rtc::Binary>(binaries[1].compiled);
  rtc::Preloader early(*driver);
  early.add(first);
  early.add(second);
  EXPECT_TRUE(early.take(*first));
  EXPECT_FALSE(early.take(binaries[1].compiled));
  EXPECT_FALSE(early.take(*second));
}

TEST_F(Manifest, EvictsNoEntry) {
  std::string constants = R"("constants": {"c": 0)";
  for (int number = 0; number < 500; ++number) constants += ", \"c" + std::to_string(number) + "\": 1";
  const Project project(constants + "}," + counting, counting_files);
  (void)project.build();
  ASSERT_TRUE(recall(project.settings()));
  constexpr std::uint64_t block = 4096;
  std::uint64_t all = 0;
  for (const char* kind : {".kiln-entry", ".kiln-hash"})
    for (const auto& file : files_of_kind(project, kind)) all += (file_size(file) + block - 1) / block * block;
  remove_all(project / "cache");
  const CompileOptions options{.cache = {.max_bytes = all - (3 * block)}};
  (void)compile(project.settings(), options);
  EXPECT_FALSE(recall(project.settings()));
  EXPECT_THAT(files_of_kind(project, ".kiln-entry"), SizeIs(2));
}

TEST_F(Manifest, ReadsNoFileThatAChangedSourceMayHaveDropped) {
  const Project project(one_kernel, {{"k.cu", "#include \"v.h\"\n__global__ void k() {}"}, {"v.h", ""}});
  (void)project.build();
  project.write("k.cu", "__global__ void k() {}");
  remove(project / "v.h");
  ASSERT_EQ(::mkfifo((project / "v.h").c_str(), 0600), 0); // Opening it would wait for ever.
  EXPECT_FALSE(project.build().kernel("k").cached);
}

TEST_F(Manifest, DoesNotRepeatTheExplanationOfAMiss) {
  const Project project(counting, counting_files);
  std::vector<std::string> notices;
  const CompileOptions options{.cache = {.explain_misses = true},
                               .on_notice = [&](const Diagnostic& notice) { notices.push_back(notice.message); }};
  (void)compile(project.settings(), options);
  EXPECT_THAT(std::exchange(notices, {}), Contains(StartsWith("steps for a")));
  (void)compile(project.settings(), options);
  EXPECT_THAT(notices, IsEmpty());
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
