#include "tests/compile/project.hpp"

namespace kiln::testing {
namespace {

TEST_F(Nvrtc, AToolkitsOwnHeaderIsNotShadowedByABuiltInOne) {
  const std::string parts = "toolkit/cuda/std/detail/libcxx/include/";
  const Project project(one_kernel, {{parts + "climits", "constexpr int toolkits_own = 1;"},
                                     {parts + "limits", "#include \"climits\""},
                                     {"k.cu", R"(#define BY_MACRO <climits>
    #include BY_MACRO
    #include <limits>
    #include <cuda/std/detail/libcxx/include/limits>
    #if !__has_include(<climits>)
    #error it is there
    #endif
    struct climits;
    template <class> constexpr int two = 2;
    static_assert(toolkits_own + two<climits> == 3 && std::numeric_limits<int>::max() == INT_MAX);
    __global__ void k() {})"}});
  const ScopedVariable headers("KILN_CUDA_INCLUDE", (project.path().string() + "/toolkit:").c_str());
  EXPECT_THAT(project.build().warnings(), IsEmpty());
}

TEST_F(Nvrtc, RefusesMoreThan48KiBOfStaticSharedMemory) {
  const auto with_floats = [](int count) {
    return Project(one_kernel,
                   {{"k.cu", "__global__ void k(float* p, int i) { __shared__ float tile[" + std::to_string(count) +
                                 "]; tile[i] = *p; __syncthreads(); *p = *tile; }"}});
  };
  EXPECT_EQ(with_floats(12288).build().kernel("k").resources.shared_bytes, 48 << 10);
  EXPECT_THAT(with_floats(12289).fault().what(), HasSubstr("too much shared data"));
}

TEST_F(Nvrtc, SaysWhichToolkitCubNeeds) {
  const Project project(one_kernel, {{"toolkit/cub/util_debug.cuh", "#include <iostream>"},
                                     {"k.cu", "#include <cub/util_debug.cuh>\n__global__ void k() {}"}});
  const ScopedVariable headers("KILN_CUDA_INCLUDE", (project / "toolkit").c_str());
  EXPECT_THAT(project.fault().what(), HasSubstr("note: CUB works with NVRTC from CUDA 12.5 on"));
}

TEST_F(Nvrtc, AHeaderFolderThatIsNotThereIsAnError) {
  const Project project(one_kernel, {{"k.cu", "__global__ void k() {}"}});
  const ScopedVariable headers("KILN_CUDA_INCLUDE", (project / "nowhere").c_str());
  EXPECT_THAT(project.fault<UnavailableError>().what(), AllOf(HasSubstr("KILN_CUDA_INCLUDE"), HasSubstr("nowhere")));
}

} // namespace
} // namespace kiln::testing
