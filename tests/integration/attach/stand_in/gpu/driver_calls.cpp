// What the tuner's agent needs of the driver. STAND_IN_FREE is the device's free memory in bytes.
#include "rtc/toolchain/elf.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"
#include "tests/integration/attach/stand_in/gpu/gpu.hpp"

#include <elf.h>

using stand_in::gpu;

struct CUevent_st {
  double time = 0;
};

namespace {

template <class T, class Value> CUresult give(T* out, Value value) {
  *out = static_cast<T>(value);
  return CUDA_SUCCESS;
}

CUcontext the_context() { return reinterpret_cast<CUcontext>(&gpu()); }
char* on_host(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

} // namespace

// NOLINTBEGIN(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, the_context()); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return give(id, 1); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return gpu().capturing.empty() ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED; }
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* is_active) { return give(is_active, 0); }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return give(status, gpu().capturing.count(stream));
}

CUresult cuEventCreate(CUevent* event, unsigned) { return give(event, new CUevent_st); }
CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream) {
  const std::lock_guard lock(gpu().mutex);
  return give(&event->time, gpu().clock);
}
CUresult cuEventSynchronize(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  return give(milliseconds, stop->time - start->time);
}

CUresult cuMemAlloc(CUdeviceptr* memory, size_t bytes) {
  return give(memory, reinterpret_cast<CUdeviceptr>(gpu().allocate(bytes, false)));
}
CUresult cuMemFree(CUdeviceptr memory) {
  const std::lock_guard lock(gpu().mutex);
  gpu().memory.erase(on_host(memory));
  return CUDA_SUCCESS;
}
CUresult cuMemGetInfo(size_t* free, size_t*) {
  return give(free, kiln::leading_number<size_t>(kiln::environment("STAND_IN_FREE").value_or("100000000000")));
}
CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  const stand_in::Allocation* own = gpu().allocation_at(on_host(address));
  if (own == nullptr) return CUDA_ERROR_NOT_FOUND;
  *bytes = own->bytes.size();
  return give(start, reinterpret_cast<CUdeviceptr>(own->bytes.data()));
}
CUresult cuPointerGetAttributes(unsigned, CUpointer_attribute*, void** type_and_more, CUdeviceptr address) {
  const stand_in::Allocation* own = gpu().allocation_at(on_host(address));
  return give(static_cast<unsigned*>(*type_and_more),
              own != nullptr && own->is_the_hosts ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
}
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  std::memcpy(on_host(to), on_host(from), bytes);
  return CUDA_SUCCESS;
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream) {
  std::memset(on_host(to), byte, bytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  const char* code = static_cast<const char*>(image);
  if (std::strncmp(code, ELFMAG, SELFMAG) != 0) { // The agent's own PTX.
    *module = &gpu().modules.emplace_back();
    for (const char* name : {"kiln_digest", "kiln_pause"}) (*module)->functions[name] = {*module, name};
    return CUDA_SUCCESS;
  }
  const auto header = kiln::rtc::record_at<Elf64_Ehdr>({code, sizeof(Elf64_Ehdr)}, 0);
  return give(module, &gpu().load({code, header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr))}));
}
CUresult cuModuleUnload(CUmodule module) {
  std::erase_if(gpu().modules, [&](const CUmod_st& own) { return &own == module; });
  return CUDA_SUCCESS;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* symbol) {
  return module->functions.contains(symbol) ? give(function, &module->functions[symbol]) : CUDA_ERROR_NOT_FOUND;
}
CUresult cuModuleGetGlobal(CUdeviceptr* start, size_t* bytes, CUmodule module, const char* symbol) {
  if (!module->variables.contains(symbol)) return CUDA_ERROR_NOT_FOUND;
  *bytes = module->variables[symbol].size();
  return give(start, reinterpret_cast<CUdeviceptr>(module->variables[symbol].data()));
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) { return give(module, function->module); }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  return give(value, function->attributes[which]);
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  return give(&function->attributes[which], value);
}
extern "C" CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t*, size_t* bytes) {
  return index < function->parameter_sizes.size() ? give(bytes, function->parameter_sizes[index])
                                                  : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned x, unsigned y, unsigned z, unsigned,
                        CUstream, void** arguments, void**) {
  gpu().execute(*function, x * y * z, arguments, true);
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-named-parameter,readability-inconsistent-declaration-parameter-name)
