// Prints each NVTX range of the process that names this library in NVTX_INJECTION64_PATH.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
  return std::fprintf(stderr, "push %s\n", attributes->message.ascii);
}
int pop(nvtxDomainHandle_t /*domain*/) { return std::fputs("pop\n", stderr); }

} // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) { // NOLINT(readability-identifier-naming)
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void (*)()>(push));
  *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(reinterpret_cast<void (*)()>(pop));
  return 1;
}
