// A process whose sources are compiled again with a site's constants.
#include "tests/integration/attach/suite/project.hpp"

namespace kiln::testing {
namespace {

void add_the_example(const Project& project) {
  for (const auto& [name, from] : {std::pair("app.json", "constants.json"), std::pair("main.cu", "constants.cu")})
    project.write(name, read_file(source_path("tests/integration/attach/apps") / from).value());
}

Ran start(const Project& project, const std::string& values, const Words& arguments = {}, Variables variables = {},
          const std::string& compiler = "nvcc13", const std::string& gpus = "90:H100") {
  variables.merge(node_with(compiler, gpus));
  variables.insert({"KILN_CACHE_DIR", project / cache_for(gpus)});
  if (!values.empty()) variables["KILN_CONFIG"] = "site.json";
  return project.with(values, Words{project / "app"} + arguments, variables);
}

const Variables no_compiler{{"KILN_NVCC", "/nowhere"}, {"KILN_HIPCC", "/nowhere"}};

class Constants : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no(GetParam())); }

  /// With its sources gone.
  [[nodiscard]] static const Project& example() {
    static std::map<std::string, Project> built;
    const auto [known, is_new] = built.try_emplace(GetParam());
    if (!is_new) return known->second;
    const Project& project = known->second;
    add_the_example(project);
    const Words own = GetParam() == "hipcc" ? Words{"-O2"} : Words{"--extended-lambda", "-Xcompiler=-Wall,-Wextra"};
    project.link({project.compile(GetParam(), "main.cu", own + Words{"-std=c++14", "-DRECORDED"})});
    project.remove_sources();
    return project;
  }

  [[nodiscard]] static Ran start_example(const std::string& values, const Words& arguments = {},
                                         Variables variables = {}) {
    return start(example(), values, arguments, std::move(variables), GetParam());
  }
};

TEST_P(Constants, WithNoOverrideItNeedsNeitherWorkerNorCompiler) {
  const Ran ran = start_example("", {}, {{"KILN_WORKER", "/nowhere"}});
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, AllOf(StartsWith("tile 64, scale 0.5, 3 weights from 1, mode 0\n"),
                             HasSubstr(": 64 threads, bound 64\n")));
  EXPECT_EQ(start_example(R"("tile": 64)", {}, no_compiler).out, ran.out);
}

TEST_P(Constants, HostAndKernelsGetTheSameValuesAndThenNeedNoCompiler) {
  const std::string values = R"("tile": 128, "scale": 0.1, "weights": [7, 8], "mode": "doubled")";
  const Ran ran = start_example(values);
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, AllOf(StartsWith("tile 128, scale 0.1, 2 weights from 7, mode 1\n"),
                             HasSubstr(": 128 threads, bound 128\n"), HasSubstr(": 1 threads")));

  const Ran packed = example().with(values, {"kiln", "build", "app", "--config", "site.json", "--bundle", "bundle"});
  EXPECT_EQ(packed.code, 0) << packed.err;
  Variables node = no_compiler;
  node["KILN_CACHE_DIR"] = example() / "empty";
  const Ran bare = start_example(values, {}, node);
  EXPECT_EQ(bare.code, 3);
  EXPECT_THAT(bare.err, AllOf(HasSubstr("main.cu has to be compiled again for tile"), HasSubstr("/nowhere"),
                              HasSubstr("there is no bundle either")));
  node.insert({{"KILN_BUNDLE", "bundle"}, {"KILN_NVRTC", "/nowhere"}, {"KILN_HIPRTC", "/nowhere"}});
  EXPECT_EQ(start_example(values, {}, node).out, ran.out);
  EXPECT_THAT(start_example(R"("tile": 32)", {}, node).err, HasSubstr("no bundle has this source with these values"));
}

TEST_P(Constants, AFailedAssertStopsItBeforeMainWithTheValues) {
  const Ran own = start_example(R"("tile": 256)");
  EXPECT_EQ(own.code, 2);
  EXPECT_EQ(own.out, "");
  EXPECT_THAT(own.err, AllOf(HasSubstr("a tile of 256 is too large"), HasSubstr("site.json:1:18: note: tile = 256")));
  EXPECT_THAT(start_example(R"("rounds": 9)").err, AllOf(HasSubstr("tile * rounds <= 512"), HasSubstr("rounds = 9")));
}

TEST_P(Constants, ALaunchThatNoLongerFitsIsNotDropped) {
  const Ran ran = start_example(R"("tile": 32)", {"64"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("add takes at most 32 threads a block"), HasSubstr("tile = 32")));

  const Ran lowered = start_example(R"("tile": 32, "add.threads": 16)");
  EXPECT_THAT(lowered.out, HasSubstr(" as built: 32 threads, bound 32\n"));
  EXPECT_THAT(start_example(R"("tile": 32, "add.threads": 48)").err,
              HasSubstr("add.threads = 48, but its source has a launch bound of 32"));
}

INSTANTIATE_TEST_SUITE_P(With, Constants, ::testing::Values("nvcc13", "nvcc12", "hipcc"),
                         [](const auto& each) { return each.param; });

class ConstantsOnANode : public ::testing::Test {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no("nvcc13")); }

  Project project_;
};

TEST_F(ConstantsOnANode, EachGpuGetsTheDefaultsOfTheCodeThatItRuns) {
  project_.write("app.json", R"({"name": "app", "constants": {"tile": 64}, "targets": {"hopper": {"tile": 128},
                                 "ada": {"tile": 512}}})");
  project_.write("main.cu", R"(#include <app/params.hpp>
    __global__ void __launch_bounds__(app::params::tile) k() {}
    int main() {
      int count = 0;
      cudaGetDeviceCount(&count);
      for (int at = 0; at < count; ++at) cudaSetDevice(at), k<<<1, app::value("tile")>>>();
    })");
  project_.link({project_.compile("nvcc13", "main.cu",
                                  {"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"})});
  const auto launches = [&](const std::string& values, const std::string& gpus, const Variables& variables) {
    const Ran ran = start(project_, values, {}, variables, "nvcc13", gpus);
    return replace_all(ran.out, "_Z1kv: ", "") + ran.err;
  };
  EXPECT_EQ(launches("", "90:H100,80:A100", no_compiler), "128 threads, bound 128\n64 threads, bound 64\n");
  EXPECT_EQ(launches("", "89:L40", no_compiler), "64 threads, bound 64\n");
  EXPECT_EQ(launches(R"("k.min_blocks": 2)", "89:L40", no_compiler), "64 threads, bound 64\n");
  EXPECT_EQ(launches(R"(}, "targets": {"ampere": {"tile": 32})", "90:H100,80:A100", {}),
            "128 threads, bound 128\n32 threads, bound 32\n");
}

TEST_F(ConstantsOnANode, ReachASourceThatIsCompiledThroughKokkossWrapper) {
  project_.write("app.json", R"({"name": "app", "constants": {"tile": 64}})");
  project_.write("main.cpp", R"(#include <app/params.hpp>
    __global__ void __launch_bounds__(app::params::tile) k() {}
    int main() { k<<<1, app::value("tile")>>>(); })");
  // As much of that script as kiln relies on.
  project_.write("nvcc_wrapper", "#!/bin/sh\n[ $1 = --show ] || exit 1\nshift 2\nprintf %s '" + path_of("nvcc13") +
                                     " -arch=sm_90 -Xcompiler -fPIC -x cu '\n"
                                     R"(case "$*" in *-MD*) echo $* '&&' nvcc -M $* ;; *) echo $* ;; esac)");
  std::filesystem::permissions(project_ / "src/nvcc_wrapper", std::filesystem::perms::owner_all);
  const Ran ran = run({"kiln", "compile", "app.json", "--", "./nvcc_wrapper", "-fPIC", "-MD", "-MT", "main.o", "-MF",
                       project_ / "main.d", "-c", "main.cpp", "-o", project_ / "main.o"},
                      {}, project_ / "src");
  ASSERT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(read_file(project_ / "main.d").value_or(""), AllOf(HasSubstr("main.cpp"), HasSubstr("app.json")));
  project_.link({project_ / "main.o"});
  EXPECT_EQ(start(project_, R"("tile": 128)").out, "_Z1kv: 128 threads, bound 128\n");
}

TEST_F(ConstantsOnANode, AProgramThatIsNamedLikeItsKernelIsToldSo) {
  project_.write("app.json", R"({"name": "blur", "constants": {"tile": 64}})");
  project_.write("main.cu", "#include <blur/params.hpp>\n__global__ void blur() {}");
  const Ran ran = project_.launch("nvcc13", {"-arch=sm_90", "-c", "main.cu"});
  EXPECT_NE(ran.code, 0);
  EXPECT_THAT(ran.err, HasSubstr("app.json: note: \"name\" is a C++ namespace"));
}

TEST_F(ConstantsOnANode, ALaunchWithTheOldBlockOfABakedOneIsRefused) {
  project_.write("app.json", R"({"name": "app", "kernels": {"fill": {"threads": 128, "min_blocks": 2}}})");
  project_.write("main.cu", R"(#include <app/params.hpp>
    using P = app::params::fill;
    __global__ void KILN_BOUNDS(P) fill(int* x) { x[blockIdx.x * P::threads + threadIdx.x] = 1; }
    int main(int argc, char**) { fill<<<1, argc > 1 ? 128 : app::value("fill.threads")>>>(nullptr); })");
  project_.link({project_.compile("nvcc13", "main.cu")});
  EXPECT_EQ(start(project_, R"("fill.threads": 256)").out, "_Z4fillPi: 256 threads, bound 256\n");
  const Ran ran = start(project_, R"("fill.threads": 256)", {"literal"});
  EXPECT_EQ(ran.code, 2);
  EXPECT_THAT(ran.err, HasSubstr("fill.threads = 256 is baked in, but a launch has another block"));
}

TEST_F(ConstantsOnANode, ABakedBlockIsComparedAlongEachAxis) {
  project_.write("app.json", R"({"name": "app", "kernels": {"fill": {"threads": [16, 16]}}})");
  project_.write("main.cu", R"(#include <app/params.hpp>
    __global__ void fill(int* x) { x[threadIdx.y * app::params::fill::threads_x + threadIdx.x] = 1; }
    int main(int argc, char**) {
      const dim3 block(app::value("fill.threads.x"), app::value("fill.threads.y"));
      fill<<<1, (argc > 1 ? dim3(16, 16) : block)>>>(nullptr);
    })");
  project_.link({project_.compile("nvcc13", "main.cu")});
  for (const std::string shape : {"[32, 16]", "[8, 8]", "[32, 8]"}) {
    EXPECT_EQ(start(project_, R"("fill.threads": )" + shape).err, "");
    EXPECT_THAT(start(project_, R"("fill.threads": )" + shape, {"literal"}).err,
                HasSubstr("a launch has another block"));
  }
}

TEST_F(ConstantsOnANode, APluginSharesTheValuesAndTheCallSaysWhatItCannotGive) {
  project_.write("app.json",
                 R"({"name": "app", "constants": {"tile": 64, "cut": 2.5, "rows": {"type": "int[]", "default": [1, -2]},
                                 "big": {"type": "uint64", "default": 18446744073709551615}, "none": {"type": "int"}}})");
  project_.write("plugin.cu", R"(#include <app/params.hpp>
    __global__ void __launch_bounds__(app::params::tile) k() {}
    extern "C" void go() { k<<<1, app::value("tile")>>>(); })");
  project_.write("main.cpp", R"(#include <app/value.hpp>
    #include <dlfcn.h>
    #include <cstdio>
    #include <cstdlib>
    int main(int argc, char** argv) {
      if (argc > 2) return app::value<char>(argv[1], std::atoi(argv[2]));
      std::printf("%d %d %llu\n", app::value("tile"), app::value("rows", 1), app::value<unsigned long long>("big"));
      if (argc > 1) setenv("KILN_CONFIG", "site.json", 1);
      reinterpret_cast<void (*)()>(dlsym(dlopen("./plugin.so", RTLD_NOW), "go"))();
    })");
  project_.link({project_.compile("nvcc13", "plugin.cu"), "-shared"}, "plugin.so");
  project_.link({"main.cpp"});
  EXPECT_EQ(start(project_, R"("tile": 32)").out, "32 -2 18446744073709551615\n_Z1kv: 32 threads, bound 32\n");
  EXPECT_THAT(project_.with(R"("tile": 32)", {project_ / "app", "late"}, node_with("nvcc13")).err,
              HasSubstr("set KILN_CONFIG before it starts"));
  for (const auto& [call, message] : std::map<Words, std::string>{{{"tiles", "-1"}, "did you mean 'tile'?"},
                                                                  {{"cut", "-1"}, "cannot hold 2.5"},
                                                                  {{"big", "-1"}, "cannot hold 18446744073709551615"},
                                                                  {{"rows", "-1"}, "give an index from 0 to 1"},
                                                                  {{"rows", "2"}, "give an index from 0 to 1"},
                                                                  {{"none", "-1"}, "nothing has set it"}}) {
    const Ran ran = start(project_, "", call);
    EXPECT_EQ(ran.code, 2);
    EXPECT_THAT(ran.err, HasSubstr(message));
  }
}

class ConstantsOnAGpu : public ::testing::TestWithParam<std::string> {
protected:
  void SetUp() override { KILN_SKIP_IF(why_no_device(Backend::cuda)); }
};

TEST_P(ConstantsOnAGpu, TheKernelsComputeWithTheSitesValuesAndTheApplicationsVariables) {
  const Project project;
  add_the_example(project);
  const Words own = GetParam() == "gpu_linked" ? Words{"-rdc=true", "-O3"} : Words{"-G", "-g"};
  const Ran built =
      project.launch("nvcc13", own + Words{"-arch=native", "--extended-lambda", "main.cu", "-o", project / "app"});
  ASSERT_EQ(built.code, 0) << built.err;
  project.remove_sources();
  EXPECT_THAT(project.with("", {project / "app"}).out, HasSubstr("sum 1063.5\n"));
  const Ran ran = project.with(R"("tile": 128, "scale": 2, "weights": [1, 4], "mode": "doubled")", {project / "app"},
                               {{"KILN_CONFIG", "site.json"}});
  EXPECT_EQ(ran.code, 0) << ran.err;
  EXPECT_THAT(ran.out, HasSubstr("sum 3280\n"));
}

INSTANTIATE_TEST_SUITE_P(With, ConstantsOnAGpu, ::testing::Values("gpu_static", "gpu_linked"),
                         [](const auto& each) { return each.param; });

} // namespace
} // namespace kiln::testing
