#include "tests/unit/rtc/project.hpp"

#include <kiln/bundle.hpp>

namespace geometry {
struct alignas(8) Cell {
  std::array<float, 4> charge;
};
} // namespace geometry

namespace kiln::testing {
namespace {

const std::string members = R"("shared_types": ["geometry::Cell", "Tile<2>"], "constants": {"depth": 4},
  "kernels": {"k": {"source": "k.cu"}, "other": {"source": "other.cu"}})";
const std::map<std::string, std::string> files{{"k.cu", R"(#include <t/params.hpp>
    namespace geometry { struct alignas(8) Cell { float charge[t::params::depth]; }; }
    template <int N> struct Tile { char bytes[N]; };
    struct Event { geometry::Cell* cells; };
    __global__ void k(Event event) { event.cells[1].charge[0] = 1; })"},
                                               {"other.cu", "__global__ void other(int Cell, int Tile) {}"}};

TEST_P(EveryCompiler, TheHostChecksItsSharedTypesAgainstTheBinary) {
  const Project project(members, files);
  const Image image = project.build(GetParam());
  EXPECT_EQ(image.kernel("k").signature, "void(Event)");
  EXPECT_NO_THROW(image.check_type<geometry::Cell>());
  EXPECT_NO_THROW((image.check_type<std::array<char, 2>>("Tile< 2 >")));
  EXPECT_THAT(thrown<InputError>([&] { image.check_type<short>("Tile<2>"); }).what(),
              HasSubstr("aligned to 2 on the host"));
  EXPECT_THAT(thrown<InputError>([&] { image.check_type<int>(); }).what(), HasSubstr("'int' is not among"));
}

TEST_F(Nvrtc, AnOverrideThatResizesASharedTypeShowsEvenFromABundle) {
  const Project project(members, files);
  const Settings settings = project.settings().set("depth", 6);
  write_bundle(project / "bundle", std::vector{compile(settings)});
  const Image image =
      compile(settings, {.worker = "/nonexistent", .cache = {.enabled = false}, .bundles = {project / "bundle"}});
  EXPECT_THAT(thrown<InputError>([&] { image.check_type<geometry::Cell>(); }).what(),
              HasSubstr("geometry::Cell has 16 bytes aligned to 8 on the host, but 24 bytes aligned to 8 in k"));
}

TEST_F(Nvrtc, ASharedTypeThatNoBinaryRecordsDoesNotPassTheCheck) {
  const Project project(members, files);
  EXPECT_NO_THROW(Compiler().compile(project.settings(), {"other"}).check_type<geometry::Cell>());
  project.write("k.cu", "struct Cell {};\n__global__ void k() {}");
  EXPECT_THAT(thrown<InputError>([&] { project.build().check_type<geometry::Cell>(); }).what(),
              HasSubstr("no kernel's source defines"));
}

TEST_F(Nvrtc, SourcesMustAgreeOnASharedType) {
  const Project project(members, files);
  project.write("other.cu", "template <int N> struct Tile { int words[N]; };\n__global__ void other() {}");
  EXPECT_THAT(project.fault().what(), AllOf(HasSubstr("p.json:2"), HasSubstr("but 8 bytes aligned to 4 in other")));
  project.write("p.json", R"({"name": "t", "shared_types": ["int; evil"]})");
  EXPECT_THAT(project.fault<InputError>().what(), HasSubstr("is not a C++ type"));
}

} // namespace
} // namespace kiln::testing
