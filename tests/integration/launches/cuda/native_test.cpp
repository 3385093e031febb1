// kiln's handles in the hands of a CUDA application.
#include "rtc/cuda/driver/api.hpp"
#include "tests/integration/launches/suite/fixture.hpp"

#include <cuda_runtime_api.h>

namespace kiln::testing {
namespace {

class CudaHandles : public ::testing::Test {
protected:
  void SetUp() override {
    KILN_NEEDS_DEVICE(Backend::cuda);
    ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  }

  static Module load() {
    const Device device = Device::gpu();
    return device.compile_and_load(Settings(program_of(R"("k": {"source": "k.cu", "threads": 32, "carveout": 25})", R"(
      __constant__ int step;
      extern "C" __global__ void k(int* o) { if (threadIdx.x == 0) *o = *o * 10 + step; })"),
                                            device.target()));
  }
};

TEST_F(CudaHandles, ServeTheDriversOwnCalls) {
  const rtc::cuda::DriverApi& api = rtc::cuda::driver_api();
  const Module module = load();
  auto* const function = static_cast<CUfunction>(module.inspect("k").native());
  int number = 0;
  ASSERT_EQ(api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, function, 32, 0), CUDA_SUCCESS);
  EXPECT_EQ(number, module.inspect("k").resident_blocks());
  ASSERT_EQ(api.cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function),
            CUDA_SUCCESS);
  EXPECT_EQ(number, 25);
  CUfunction found = nullptr;
  ASSERT_EQ(api.cuModuleGetFunction(&found, static_cast<CUmodule>(module.native().front()), "k"), CUDA_SUCCESS);
  EXPECT_EQ(found, function);
}

TEST_F(CudaHandles, AGraphHoldsQueuedWritesAndALaunchsPriority) {
  const Module module = load();
  const auto k = module.kernel<void(int*)>("k");
  const Buffer out(Device::gpu(), std::vector{0});
  const Stream owned = Device::gpu().stream();
  auto* const stream = static_cast<cudaStream_t>(owned.native());
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  for (int step = 1; step <= 2; ++step) {
    module.queue_write("step", step, stream);
    k.launch(blocks(1).with_priority(-1), stream, out);
  }
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(module.read<int>("step"), 0);

  std::array<cudaGraphNode_t, 4> nodes{};
  std::size_t count = nodes.size();
  ASSERT_EQ(cudaGraphGetNodes(graph, nodes.data(), &count), cudaSuccess);
  cudaKernelNodeAttrValue attribute{};
  EXPECT_EQ(cudaGraphKernelNodeGetAttribute(nodes[1], cudaKernelNodeAttributePriority, &attribute), cudaSuccess);
  EXPECT_EQ(attribute.priority, -1);

  cudaGraphExec_t ready = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&ready, graph, 0), cudaSuccess);
  for (int replay = 0; replay < 2; ++replay) EXPECT_EQ(cudaGraphLaunch(ready, stream), cudaSuccess);
  EXPECT_THAT(out.download(stream), ElementsAre(1212));
  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
}

} // namespace
} // namespace kiln::testing
