// Each function of a runtime that registers a kernel, launches it, or says how it may be launched; and those that the
// tuner has to know of. The build takes the names to wrap from the lines that start with a macro and a vendor.

#include "rtc/attach/hooks/binding.hpp"
#include "rtc/attach/hooks/calls.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists.
// clang-format off
namespace kiln::rtc::attach {

/// The hook `name` has these parameters, and gives the real function and the remaining arguments to `call`.
#define KILN_HOOK(api, name, Result, parameters, call, ...)                                                            \
  KILN_DECLARE_REAL(name)                                                                                              \
  KILN_HOOK_LINKAGE Result KILN_HOOK_NAME(name) parameters {                                                           \
    const auto real = KILN_REAL(Result(*) parameters, name);                                                           \
    if (real == nullptr) attach::stop(3, "error: no runtime has " #name "; link the file that calls it with one\n");   \
    return Calls<Vendor::api>::call(real, __VA_ARGS__);                                                                \
  }

/// The stream that a function means by none: the thread's own, if its name has one of the suffixes for that.
#define KILN_UNNAMED(name) reinterpret_cast<void*>(is_per_thread(#name) ? 2 : 0)

consteval bool is_per_thread(const char* name) {
  return *name != '\0' && ((name[0] == '_' && (name[1] == 'p' || name[1] == 's')) || is_per_thread(name + 1));
}

#define KILN_ADD_MODULE(api, name) KILN_HOOK(api, name, void**, (const void* wrapper), add_module, wrapper)
#define KILN_REMOVE_MODULE(api, name) KILN_HOOK(api, name, void, (void** module), remove_module, module)
#define KILN_ADD_KERNEL(api, name) KILN_HOOK(api, name, void,                                                          \
  (void** module, const void* host, const char* device, const char* symbol, int threads, void* a, void* b, void* c,    \
   void* d, int* e), add_kernel, module, host, device, symbol, threads, a, b, c, d, e)
#define KILN_LAUNCH(api, name, is_cooperative, Size) KILN_HOOK(api, name, int,                                         \
  (const void* kernel, Dim grid, Dim block, void** arguments, Size shared, void* stream),                              \
  launch, KILN_UNNAMED(name), is_cooperative, kernel, grid, block, arguments, shared, stream)
#define KILN_LAUNCH_EX(api, name) KILN_HOOK(api, name, int,                                                            \
  (const LaunchConfig* config, const void* kernel, void** arguments),                                                  \
  launch_configured, KILN_UNNAMED(name), config, kernel, arguments)
#define KILN_LAUNCH_ON_DEVICES(api, name) KILN_HOOK(api, name, int,                                                    \
  (DeviceLaunch* launches, unsigned count, unsigned flags), launch_on_devices, launches, count, flags)
#define KILN_GET_HANDLE(api, name, call) KILN_HOOK(api, name, int,                                                     \
  (const void** handle, const void* kernel), call, handle, kernel)
#define KILN_SET_ATTRIBUTE(api, name) KILN_HOOK(api, name, int,                                                        \
  (const void* kernel, int attribute, int value), set_on_all, kernel, attribute, value)
#define KILN_SET_CONFIG(api, name) KILN_HOOK(api, name, int, (const void* kernel, int value), set_on_all, kernel, value)
#define KILN_ASK_BLOCKS(api, name) KILN_HOOK(api, name, int,                                                           \
  (int* blocks, const void* kernel, int threads, std::size_t shared), ask_blocks, blocks, kernel, threads, shared)
#define KILN_ASK_BLOCKS_WITH_FLAGS(api, name) KILN_HOOK(api, name, int,                                                \
  (int* blocks, const void* kernel, int threads, std::size_t shared, unsigned flags),                                  \
  ask_blocks, blocks, kernel, threads, shared, flags)
#define KILN_ASK_SHARED(api, name) KILN_HOOK(api, name, int,                                                           \
  (std::size_t* bytes, const void* kernel, int blocks, int threads), ask_shared, bytes, kernel, blocks, threads)
#define KILN_ASK_CLUSTERS(api, name) KILN_HOOK(api, name, int,                                                         \
  (int* answer, const void* kernel, const LaunchConfig* config), ask_clusters, answer, kernel, config)
#define KILN_ADD_NODE(api, name, call, Record) KILN_HOOK(api, name, int,                                               \
  (void** added, void* graph, const void* after, std::size_t count, Record<Vendor::api>* node),                        \
  call, nullptr, node, added, graph, after, count)
#define KILN_SET_NODE(api, name, call, Record) KILN_HOOK(api, name, int,                                               \
  (void* handle, Record<Vendor::api>* node), call, handle, node, handle)
#define KILN_UPDATE_NODE(api, name, call, Record) KILN_HOOK(api, name, int,                                            \
  (void* graph, void* handle, Record<Vendor::api>* node), call, handle, node, graph, handle)
#define KILN_GET_NODE(api, name) KILN_HOOK(api, name, int,                                                             \
  (void* handle, KernelNode<Vendor::api>* node), get_node, handle, node)
#define KILN_SET_NODE_ATTRIBUTE(api, name) KILN_HOOK(api, name, int, (void* handle, int attribute, const int* value),  \
  set_node_attribute, KILN_REAL(int (*)(void*, KernelNode<Vendor::api>*), api##GraphKernelNodeGetParams),              \
  KILN_REAL(int (*)(void*, KernelNode<Vendor::api>*), api##GraphKernelNodeSetParams), handle, attribute, value)
#define KILN_COPY(api, name) KILN_HOOK(api, name, int, (void* to, const void* from, std::size_t bytes, int kind),      \
  copy, KILN_UNNAMED(name), {Kind::copy, to, from, bytes}, to, from, bytes, kind)
#define KILN_COPY_ASYNC(api, name) KILN_HOOK(api, name, int,                                                           \
  (void* to, const void* from, std::size_t bytes, int kind, void* stream),                                             \
  copy, KILN_UNNAMED(name), {Kind::copy, to, from, bytes, 1, 0, stream}, to, from, bytes, kind, stream)
#define KILN_COPY_2D(api, name) KILN_HOOK(api, name, int,                                                              \
  (void* to, std::size_t pitch, const void* from, std::size_t other, std::size_t bytes, std::size_t rows, int kind),   \
  copy, KILN_UNNAMED(name), {Kind::copy, to, from, bytes, rows, pitch}, to, pitch, from, other, bytes, rows, kind)
#define KILN_COPY_2D_ASYNC(api, name) KILN_HOOK(api, name, int,                                                        \
  (void* to, std::size_t pitch, const void* from, std::size_t other, std::size_t bytes, std::size_t rows, int kind,    \
   void* stream), copy, KILN_UNNAMED(name), {Kind::copy, to, from, bytes, rows, pitch, stream},                        \
  to, pitch, from, other, bytes, rows, kind, stream)
#define KILN_COPY_3D(api, name) KILN_HOOK(api, name, int, (const Copy3D* what, void* stream_if_async),                 \
  tell, {Kind::opaque_copy, what == nullptr ? nullptr : what->to.address}, what, stream_if_async)
#define KILN_READ(api, name) KILN_HOOK(api, name, int,                                                                 \
  (void* to, const void* variable, std::size_t bytes, std::size_t offset, int kind),                                   \
  copy, KILN_UNNAMED(name), {Kind::copy, to, nullptr, bytes}, to, variable, bytes, offset, kind)
#define KILN_READ_ASYNC(api, name) KILN_HOOK(api, name, int,                                                           \
  (void* to, const void* variable, std::size_t bytes, std::size_t offset, int kind, void* stream),                     \
  copy, KILN_UNNAMED(name), {Kind::copy, to, nullptr, bytes, 1, 0, stream}, to, variable, bytes, offset, kind, stream)
/// For a function of at most six integers and pointers, which all travel in registers.
#define KILN_TELL(api, name, kind) KILN_HOOK(api, name, int, (void* a, void* b, void* c, void* d, void* e, void* f),   \
  tell, {Kind::kind}, a, b, c, d, e, f)

using Kind = Event::Kind;

template <> const Runtime& runtime<Vendor::cuda>();
template <> const Runtime& runtime<Vendor::hip>();

KILN_ADD_MODULE(cuda, __cudaRegisterFatBinary)
KILN_ADD_KERNEL(cuda, __cudaRegisterFunction)
KILN_REMOVE_MODULE(cuda, __cudaUnregisterFatBinary)
KILN_GET_HANDLE(cuda, __cudaGetKernel, get_launch_handle)
KILN_GET_HANDLE(cuda, cudaGetKernel, get_handle)
KILN_GET_HANDLE(cuda, cudaGetFuncBySymbol, get_handle)
KILN_LAUNCH(cuda, __cudaLaunchKernel, false, std::size_t)
KILN_LAUNCH(cuda, __cudaLaunchKernel_ptsz, false, std::size_t)
KILN_LAUNCH(cuda, cudaLaunchKernel, false, std::size_t)
KILN_LAUNCH(cuda, cudaLaunchKernel_ptsz, false, std::size_t)
KILN_LAUNCH(cuda, cudaLaunchCooperativeKernel, true, std::size_t)
KILN_LAUNCH(cuda, cudaLaunchCooperativeKernel_ptsz, true, std::size_t)
KILN_LAUNCH_EX(cuda, cudaLaunchKernelExC)
KILN_LAUNCH_EX(cuda, cudaLaunchKernelExC_ptsz)
KILN_LAUNCH_ON_DEVICES(cuda, cudaLaunchCooperativeKernelMultiDevice)
KILN_SET_ATTRIBUTE(cuda, cudaFuncSetAttribute)
KILN_SET_CONFIG(cuda, cudaFuncSetCacheConfig)
KILN_SET_CONFIG(cuda, cudaFuncSetSharedMemConfig)
KILN_ASK_BLOCKS(cuda, cudaOccupancyMaxActiveBlocksPerMultiprocessor)
KILN_ASK_BLOCKS_WITH_FLAGS(cuda, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
KILN_ASK_SHARED(cuda, cudaOccupancyAvailableDynamicSMemPerBlock)
KILN_ASK_CLUSTERS(cuda, cudaOccupancyMaxActiveClusters)
KILN_ASK_CLUSTERS(cuda, cudaOccupancyMaxPotentialClusterSize)
KILN_ADD_NODE(cuda, cudaGraphAddKernelNode, set_node, KernelNode)
KILN_SET_NODE(cuda, cudaGraphKernelNodeSetParams, set_node, KernelNode)
KILN_SET_NODE(cuda, cudaGraphNodeSetParams, set_any_node, AnyNode)
KILN_UPDATE_NODE(cuda, cudaGraphExecKernelNodeSetParams, set_node, KernelNode)
KILN_UPDATE_NODE(cuda, cudaGraphExecNodeSetParams, set_any_node, AnyNode)
KILN_GET_NODE(cuda, cudaGraphKernelNodeGetParams)
KILN_SET_NODE_ATTRIBUTE(cuda, cudaGraphKernelNodeSetAttribute)
KILN_COPY(cuda, cudaMemcpy)
KILN_COPY(cuda, cudaMemcpy_ptds)
KILN_COPY_ASYNC(cuda, cudaMemcpyAsync)
KILN_COPY_ASYNC(cuda, cudaMemcpyAsync_ptsz)
KILN_COPY_2D(cuda, cudaMemcpy2D)
KILN_COPY_2D(cuda, cudaMemcpy2D_ptds)
KILN_COPY_2D_ASYNC(cuda, cudaMemcpy2DAsync)
KILN_COPY_2D_ASYNC(cuda, cudaMemcpy2DAsync_ptsz)
KILN_COPY_3D(cuda, cudaMemcpy3D)
KILN_COPY_3D(cuda, cudaMemcpy3D_ptds)
KILN_COPY_3D(cuda, cudaMemcpy3DAsync)
KILN_COPY_3D(cuda, cudaMemcpy3DAsync_ptsz)
KILN_READ(cuda, cudaMemcpyFromSymbol)
KILN_READ(cuda, cudaMemcpyFromSymbol_ptds)
KILN_READ_ASYNC(cuda, cudaMemcpyFromSymbolAsync)
KILN_READ_ASYNC(cuda, cudaMemcpyFromSymbolAsync_ptsz)
KILN_TELL(cuda, cudaMemset, work)
KILN_TELL(cuda, cudaMemset_ptds, work)
KILN_TELL(cuda, cudaMemsetAsync, work)
KILN_TELL(cuda, cudaMemsetAsync_ptsz, work)
KILN_TELL(cuda, cudaMemcpyToSymbol, work)
KILN_TELL(cuda, cudaMemcpyToSymbol_ptds, work)
KILN_TELL(cuda, cudaMemcpyToSymbolAsync, work)
KILN_TELL(cuda, cudaMemcpyToSymbolAsync_ptsz, work)
KILN_TELL(cuda, cudaGraphLaunch, work)
KILN_TELL(cuda, cudaGraphLaunch_ptsz, work)
KILN_TELL(cuda, cudaFree, work)
KILN_TELL(cuda, cudaFreeAsync, work)
KILN_TELL(cuda, cudaFreeAsync_ptsz, work)
KILN_TELL(cuda, cudaMemset2D, work)
KILN_TELL(cuda, cudaMemset2D_ptds, work)
KILN_TELL(cuda, cudaMemset2DAsync, work)
KILN_TELL(cuda, cudaMemset2DAsync_ptsz, work)
KILN_TELL(cuda, cudaMemcpyPeer, work)
KILN_TELL(cuda, cudaMemcpyPeerAsync, work)
KILN_TELL(cuda, cudaStreamBeginCapture, begin_capture)
KILN_TELL(cuda, cudaStreamBeginCapture_ptsz, begin_capture)
KILN_TELL(cuda, cudaStreamBeginCaptureToGraph, begin_capture)
KILN_TELL(cuda, cudaStreamBeginCaptureToGraph_ptsz, begin_capture)
KILN_TELL(cuda, cudaStreamEndCapture, end_capture)
KILN_TELL(cuda, cudaStreamEndCapture_ptsz, end_capture)
KILN_TELL(cuda, cudaDeviceReset, reset)
KILN_DECLARE_PLAIN(cudaRuntimeGetVersion)
KILN_HOOK(cuda, cudaGraphAddNode_v2, int,
          (void** added, void* graph, const void* after, const void* edges, void* count, AnyNode<Vendor::cuda>* node),
          set_any_node, nullptr, node, added, graph, after, edges, count)
KILN_HOOK(cuda, cudaGraphAddNode, int, (void** added, void* graph, const void* after, void* a, void* b, void* c),
          add_any_node, KILN_PLAIN(int (*)(int*), cudaRuntimeGetVersion), added, graph, after, a, b, c)

KILN_ADD_MODULE(hip, __hipRegisterFatBinary)
KILN_ADD_KERNEL(hip, __hipRegisterFunction)
KILN_REMOVE_MODULE(hip, __hipUnregisterFatBinary)
KILN_GET_HANDLE(hip, hipGetFuncBySymbol, get_handle)
KILN_LAUNCH(hip, hipLaunchKernel, false, std::size_t)
KILN_LAUNCH(hip, hipLaunchKernel_spt, false, std::size_t)
KILN_LAUNCH(hip, hipLaunchCooperativeKernel, true, unsigned)
KILN_LAUNCH(hip, hipLaunchCooperativeKernel_spt, true, unsigned)
KILN_LAUNCH_EX(hip, hipLaunchKernelExC)
KILN_LAUNCH_ON_DEVICES(hip, hipLaunchCooperativeKernelMultiDevice)
KILN_LAUNCH_ON_DEVICES(hip, hipExtLaunchMultiKernelMultiDevice)
KILN_HOOK(hip, hipExtLaunchKernel, int,
          (const void* kernel, Dim grid, Dim block, void** arguments, std::size_t shared, void* stream, void* start,
           void* stop, int flags), launch, nullptr, false, kernel, grid, block, arguments, shared, stream, start, stop, flags)
KILN_HOOK(hip, hipLaunchByPtr, int, (const void* kernel), launch_unseen, kernel)
KILN_SET_ATTRIBUTE(hip, hipFuncSetAttribute)
KILN_SET_CONFIG(hip, hipFuncSetCacheConfig)
KILN_SET_CONFIG(hip, hipFuncSetSharedMemConfig)
KILN_ASK_BLOCKS(hip, hipOccupancyMaxActiveBlocksPerMultiprocessor)
KILN_ASK_BLOCKS_WITH_FLAGS(hip, hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
KILN_ADD_NODE(hip, hipGraphAddKernelNode, set_node, KernelNode)
KILN_ADD_NODE(hip, hipGraphAddNode, set_any_node, AnyNode)
KILN_SET_NODE(hip, hipGraphKernelNodeSetParams, set_node, KernelNode)
KILN_SET_NODE(hip, hipGraphNodeSetParams, set_any_node, AnyNode)
KILN_UPDATE_NODE(hip, hipGraphExecKernelNodeSetParams, set_node, KernelNode)
KILN_UPDATE_NODE(hip, hipGraphExecNodeSetParams, set_any_node, AnyNode)
KILN_GET_NODE(hip, hipGraphKernelNodeGetParams)
KILN_SET_NODE_ATTRIBUTE(hip, hipGraphKernelNodeSetAttribute)
KILN_COPY(hip, hipMemcpy)
KILN_COPY(hip, hipMemcpy_spt)
KILN_COPY_ASYNC(hip, hipMemcpyAsync)
KILN_COPY_ASYNC(hip, hipMemcpyAsync_spt)
KILN_COPY_2D(hip, hipMemcpy2D)
KILN_COPY_2D(hip, hipMemcpy2D_spt)
KILN_COPY_2D_ASYNC(hip, hipMemcpy2DAsync)
KILN_COPY_2D_ASYNC(hip, hipMemcpy2DAsync_spt)
KILN_COPY_3D(hip, hipMemcpy3D)
KILN_COPY_3D(hip, hipMemcpy3D_spt)
KILN_COPY_3D(hip, hipMemcpy3DAsync)
KILN_COPY_3D(hip, hipMemcpy3DAsync_spt)
KILN_READ(hip, hipMemcpyFromSymbol)
KILN_READ(hip, hipMemcpyFromSymbol_spt)
KILN_READ_ASYNC(hip, hipMemcpyFromSymbolAsync)
KILN_READ_ASYNC(hip, hipMemcpyFromSymbolAsync_spt)
KILN_TELL(hip, hipStreamBeginCapture, begin_capture)
KILN_TELL(hip, hipStreamBeginCapture_spt, begin_capture)
KILN_TELL(hip, hipStreamBeginCaptureToGraph, begin_capture)
KILN_TELL(hip, hipStreamEndCapture, end_capture)
KILN_TELL(hip, hipStreamEndCapture_spt, end_capture)
KILN_TELL(hip, hipDeviceReset, reset)

#define KILN_RUNTIME(api)                                                                                              \
  KILN_DECLARE_PLAIN(api##GetDeviceCount)                                                                              \
  KILN_DECLARE_PLAIN(api##GetDevice)                                                                                   \
  KILN_DECLARE_PLAIN(api##DeviceGetAttribute)                                                                          \
  KILN_DECLARE_PLAIN(api##FuncGetAttributes)                                                                           \
  KILN_DECLARE_PLAIN(api##GraphKernelNodeGetAttribute)                                                                 \
  KILN_DECLARE_PLAIN(api##PointerGetAttributes)                                                                        \
  template <> const Runtime& runtime<Vendor::api>() {                                                                  \
    static const Runtime functions{                                                                                    \
        Vendor::api,                                                                                                   \
        KILN_REAL(decltype(Runtime::register_module), __##api##RegisterFatBinary),                                     \
        KILN_REAL(decltype(Runtime::register_kernel), __##api##RegisterFunction),                                      \
        KILN_REAL(decltype(Runtime::unregister_module), __##api##UnregisterFatBinary),                                 \
        KILN_PLAIN(decltype(Runtime::count_devices), api##GetDeviceCount),                                             \
        KILN_PLAIN(decltype(Runtime::current_device), api##GetDevice),                                                 \
        KILN_PLAIN(decltype(Runtime::device_attribute), api##DeviceGetAttribute),                                      \
        KILN_PLAIN(decltype(Runtime::kernel_attributes), api##FuncGetAttributes),                                      \
        KILN_REAL(decltype(Runtime::resident_blocks), api##OccupancyMaxActiveBlocksPerMultiprocessor),                 \
        KILN_PLAIN(decltype(Runtime::node_attribute), api##GraphKernelNodeGetAttribute),                           \
        KILN_PLAIN(decltype(Runtime::pointer_attributes), api##PointerGetAttributes),                                  \
        KILN_REAL(decltype(Runtime::driver_function), api##GetFuncBySymbol)};                                          \
    return functions;                                                                                                  \
  }
KILN_RUNTIME(cuda)
KILN_RUNTIME(hip)

/// The link asks for this, so that it takes the hooks wherever on its line they stand.
extern "C" void kiln_attach_hooks() {}

} // namespace kiln::rtc::attach
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
