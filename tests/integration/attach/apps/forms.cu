// Launches a kernel in every way that a runtime offers, in blocks of each size that it is given. It says what the
// runtime tells of the kernels, and on a GPU it checks their results. RECORDED leaves out what a stand-in cannot do.
#include "api.cuh"

#include <cstdio>
#include <cstdlib>

__constant__ int gain;
__device__ int launches;

struct Chevrons;
struct Plain;
struct Extended;
struct Cooperative;
struct Captured;
struct Node;
struct ChangedNode;
struct UpdatedNode;
struct AnyNode;
struct LargeShared;
struct Handle;

template <class Form> __global__ void __launch_bounds__(256) step(int* out) {
  extern __shared__ int reversed[];
  reversed[blockDim.x - 1 - threadIdx.x] = threadIdx.x * gain;
  __syncthreads();
  out[threadIdx.x] = reversed[threadIdx.x];
  if (threadIdx.x == 0) atomicAdd(&launches, 1);
}

// It takes more registers where it may, and fewer of its blocks then run at once.
__global__ void __launch_bounds__(256, 8) crowded(float* values) {
  if (values == nullptr) return;
  float own[60];
  for (int i = 0; i < 60; ++i) own[i] = values[threadIdx.x + 256 * i];
  for (int round = 0; round < gain; ++round)
    for (int i = 0; i < 60; ++i) own[i] = own[i] * own[(i + 7) % 60] + 1;
  for (int i = 0; i < 60; ++i) values[threadIdx.x + 256 * i] = own[i];
}

namespace {

constexpr int shared = 1024;
int* out = nullptr;
void* arguments[] = {&out};
int expected_launches = 0;
int faults = 0;

template <class Form> void* kernel() { return reinterpret_cast<void*>(&step<Form>); }

void check(const char* form, int threads) {
  bool is_right = API(GetLastError)() == API(Success);
#ifndef RECORDED
  int results[256] = {};
  int count = 0;
  is_right = is_right && cudaDeviceSynchronize() == cudaSuccess;
  cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
  cudaMemset(out, 0xff, sizeof results);
  cudaMemcpyFromSymbol(&count, launches, sizeof count);
  for (int i = 0; i < threads; ++i) is_right = is_right && results[i] == (threads - 1 - i) * 3;
  is_right = is_right && count == (expected_launches += threads == 0 ? 0 : 1);
#endif
  if (!is_right) std::printf("%s with %d threads is wrong\n", form, threads);
  faults += is_right ? 0 : 1;
}

API(KernelNodeParams) node_of(void* function, int threads) {
  API(KernelNodeParams) node{};
  node.func = function;
  node.gridDim = dim3(1);
  node.blockDim = dim3(threads);
  node.sharedMemBytes = shared;
  node.kernelParams = arguments;
  return node;
}

struct Graph {
  API(Graph_t) graph = nullptr;
  API(GraphExec_t) ready = nullptr;
  API(GraphNode_t) node = nullptr;

#ifdef RECORDED
  void instantiate() {}
  void run() {}
#else
  Graph() { cudaGraphCreate(&graph, 0); }
  void instantiate() { cudaGraphInstantiate(&ready, graph, 0); }
  void run() {
    if (ready == nullptr) instantiate();
    cudaGraphLaunch(ready, nullptr);
  }
#endif
  void add(const API(KernelNodeParams) & given) { (void)API(GraphAddKernelNode)(&node, graph, nullptr, 0, &given); }
};

void launch_nodes(int threads) {
  Graph added;
  added.add(node_of(kernel<Node>(), threads));
  API(KernelNodeParams) node{};
  if (API(GraphKernelNodeGetParams)(added.node, &node) != API(Success) || node.func != kernel<Node>()) ++faults;
  added.run();
  check("Node", threads);

  Graph changed;
  changed.add(node_of(kernel<ChangedNode>(), 1));
  node = node_of(kernel<ChangedNode>(), threads);
  (void)API(GraphKernelNodeSetParams)(changed.node, &node);
  changed.run();
  check("ChangedNode", threads);

  Graph updated;
  updated.add(node_of(kernel<UpdatedNode>(), 1));
  updated.instantiate();
  node = node_of(kernel<UpdatedNode>(), threads);
  (void)API(GraphExecKernelNodeSetParams)(updated.ready, updated.node, &node);
  updated.run();
  check("UpdatedNode", threads);
}

#ifndef __HIP__
void launch_as_only_cuda_can(int threads) {
  cudaLaunchConfig_t config{dim3(1), dim3(threads), shared};
  cudaLaunchKernelEx(&config, step<Extended>, out);
  check("Extended", threads);

  Graph any;
  cudaGraphNodeParams node{};
  node.type = cudaGraphNodeTypeKernel;
  node.kernel = {kernel<AnyNode>(), dim3(1), dim3(threads), shared, arguments};
#if CUDART_VERSION >= 13000
  cudaGraphAddNode(&any.node, any.graph, nullptr, nullptr, 0, &node);
#else
  cudaGraphAddNode(&any.node, any.graph, nullptr, 0, &node);
#endif
  any.run();
  check("AnyNode", threads);

  cudaKernel_t handle = nullptr;
  cudaGetKernel(&handle, step<Handle>);
  cudaLaunchKernel(reinterpret_cast<const void*>(handle), 1, threads, arguments, shared, nullptr);
  check("Handle", threads);

#ifndef RECORDED
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  Graph captured;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  step<Captured><<<1, threads, shared, stream>>>(out);
  cudaStreamEndCapture(stream, &captured.graph);
  captured.run();
#else
  step<Captured><<<1, threads, shared>>>(out);
#endif
  check("Captured", threads);
}

/// As many blocks as its source's bounds promise room for.
void launch_a_crowd() {
  int multiprocessors = 0;
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  float* none = nullptr;
  void* own[] = {&none};
  cudaLaunchCooperativeKernel(crowded, 8 * multiprocessors, 256, own);
  check("crowded", 0);
  cudaLaunchAttribute together{cudaLaunchAttributeCooperative};
  together.val.cooperative = 1;
  const cudaLaunchConfig_t config{dim3(8 * multiprocessors), dim3(256), 0, nullptr, &together, 1};
  cudaLaunchKernelEx(&config, crowded, none);
  check("crowded, by attribute", 0);

  Graph graph;
  cudaKernelNodeParams node{reinterpret_cast<void*>(crowded), config.gridDim, config.blockDim, 0, own};
  graph.add(node);
  cudaGraphKernelNodeSetAttribute(graph.node, together.id, &together.val);
  cudaGraphKernelNodeGetParams(graph.node, &node);
  cudaGraphKernelNodeSetParams(graph.node, &node);
  graph.run();
  check("crowded, in a graph", 0);
}
#endif

void launch_all(int threads) {
  step<Chevrons><<<1, threads, shared>>>(out);
  check("Chevrons", threads);
  (void)API(LaunchKernel)(kernel<Plain>(), dim3(1), dim3(threads), arguments, shared, nullptr);
  check("Plain", threads);

  int blocks = 0;
  (void)API(OccupancyMaxActiveBlocksPerMultiprocessor)(&blocks, kernel<Cooperative>(), threads, shared);
  (void)API(LaunchCooperativeKernel)(kernel<Cooperative>(), dim3(blocks > 0), dim3(threads), arguments, shared,
                                     nullptr);
  check("Cooperative", threads);

  (void)API(FuncSetAttribute)(kernel<LargeShared>(), API(FuncAttributeMaxDynamicSharedMemorySize), 60000);
  step<LargeShared><<<1, threads, 60000>>>(out);
  check("LargeShared", threads);
  launch_nodes(threads);
#ifndef __HIP__
  launch_as_only_cuda_can(threads);
#endif
}

} // namespace

int main(int argc, char** argv) {
#ifndef RECORDED
  const int three = 3;
  if (cudaMalloc(&out, 1024) != cudaSuccess) return std::puts("no GPU"), 7;
  cudaMemcpyToSymbol(gain, &three, sizeof three);
#endif
  API(FuncAttributes) attributes{};
  (void)API(FuncGetAttributes)(&attributes, kernel<Chevrons>());
  std::printf("the bound is %d\n", attributes.maxThreadsPerBlock);
  for (int at = 1; at < argc; ++at) launch_all(std::atoi(argv[at]));
#ifndef __HIP__
  launch_a_crowd();
#endif
  std::printf("%d faults\n", faults);
  return faults;
}
