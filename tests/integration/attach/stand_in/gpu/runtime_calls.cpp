// What the applications to tune need of the runtime. With STAND_IN_SHOW, it names each variant that it launches.
#include "rtc/application/fatbin_images.hpp"
#include "rtc/attach/hooks/records.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tests/integration/attach/stand_in/gpu/gpu.hpp"

namespace {

using kiln::rtc::attach::Dim;
using stand_in::gpu;

struct Registry {
  std::map<const void*, CUfunc_st*> kernels; ///< By their address on the host, and by their own.
  std::map<const void*, std::string*> variables;
};

Registry& registry() {
  static auto* const own = new Registry;
  return *own;
}

thread_local kiln::rtc::attach::LaunchConfig configuration;

template <class T> int put(T* out, T value) {
  *out = value;
  return 0;
}

} // namespace

// NOLINTBEGIN(readability-named-parameter)
extern "C" {

CUmod_st* __cudaRegisterFatBinary(const char* const* magic_and_bytes) {
  namespace application = kiln::rtc::application;
  const char* bytes = magic_and_bytes[1];
  const auto images = application::images_in({bytes, application::fatbin_length({bytes, std::size_t{1} << 30U})});
  CUmod_st& module = gpu().load(application::image_for(images, kiln::Target("sm_90")).value().code());
  module.is_the_applications = true;
  return &module;
}
void __cudaRegisterFunction(CUmod_st* module, const void* host, const char*, const char* symbol) {
  CUfunc_st* kernel = &module->functions.at(symbol);
  registry().kernels[host] = registry().kernels[kernel] = kernel;
}
void __cudaRegisterVar(CUmod_st* module, const void* host, const char*, const char* symbol) {
  registry().variables[host] = &module->variables.at(symbol);
}
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
char __cudaInitModule() { return 1; }

int __cudaPushCallConfiguration(Dim grid, Dim block, std::size_t shared, void* stream) {
  return put(&configuration, {grid, block, shared, stream, nullptr, 0});
}
int __cudaPopCallConfiguration(Dim* grid, Dim* block, std::size_t* shared, void** stream) {
  return put(grid, configuration.grid) + put(block, configuration.block) + put(shared, configuration.shared_bytes) +
         put(stream, configuration.stream);
}
int __cudaGetKernel(CUfunc_st** handle, const void* kernel) { return put(handle, registry().kernels.at(kernel)); }
int cudaGetFuncBySymbol(CUfunc_st** handle, const void* kernel) { return put(handle, registry().kernels.at(kernel)); }
int cudaLaunchKernel(const void* kernel, Dim, Dim block, void** arguments, std::size_t, void* stream) {
  const CUfunc_st& own = *registry().kernels.at(kernel);
  if (kiln::environment("STAND_IN_SHOW")) std::printf("%s\n", own.symbol.c_str());
  if (stream == nullptr || !gpu().capturing.contains(stream)) gpu().execute(own, block.count(), arguments, false);
  return 0;
}
[[gnu::alias("cudaLaunchKernel")]] int __cudaLaunchKernel(const void*, Dim, Dim, void**, std::size_t, void*);
int cudaFuncGetAttributes() { return 0; }
int cudaFuncSetAttribute(const void* kernel, int, int value) {
  std::printf("%s gets %d\n", registry().kernels.at(kernel)->symbol.c_str(), value);
  return 0;
}

int cudaMalloc(void** memory, std::size_t bytes) { return put(memory, gpu().allocate(bytes, false)); }
int cudaHostAlloc(void** memory, std::size_t bytes) { return put(memory, gpu().allocate(bytes, true)); }
int cudaMemcpy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}
int cudaMemcpyToSymbol(const void* variable, const char* from, std::size_t bytes) {
  std::memcpy(registry().variables.at(variable)->data(), from, bytes);
  return 0;
}
int cudaMemcpyFromSymbol(char* to, const void* variable, std::size_t bytes) {
  registry().variables.at(variable)->copy(to, bytes);
  return 0;
}
int cudaPointerGetAttributes(int* type, const void* address) {
  const stand_in::Allocation* own = gpu().allocation_at(address);
  return put(type, own == nullptr ? 0 : own->is_the_hosts ? 1 : 2);
}

int cudaStreamCreate(void** stream) { return put(stream, gpu().allocate(1, true)); }
int cudaStreamSynchronize() { return 0; }
int cudaStreamBeginCapture(void* stream) { return gpu().capturing.insert(stream).second ? 0 : 1; }
int cudaStreamEndCapture(void* stream) { return gpu().capturing.erase(stream) == 1 ? 0 : 1; }
int cudaGetDevice(int* device) {
  return put(device, kiln::leading_number(kiln::environment("STAND_IN_DEVICE").value_or("0")));
}
int cudaDeviceGetAttribute(int* value, CUdevice_attribute which, int device) {
  return cuDeviceGetAttribute(value, which, device);
}
int cudaGetLastError() { return 0; }

} // extern "C"
// NOLINTEND(readability-named-parameter)
