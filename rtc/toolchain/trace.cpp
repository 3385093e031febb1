#include "rtc/toolchain/trace.hpp"

#if KILN_HAS_NVTX

#include <nvtx3/nvToolsExt.h>

#include <string>

namespace kiln::rtc {
namespace {

nvtxDomainHandle_t trace_domain() {
  static auto* const domain = nvtxDomainCreateA("kiln");
  return domain;
}

} // namespace

TraceRange::TraceRange(std::string_view action, std::string_view subject) {
  const std::string message = std::string(action).append(" ").append(subject);
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = message.c_str();
  nvtxDomainRangePushEx(trace_domain(), &attributes);
}

TraceRange::~TraceRange() { nvtxDomainRangePop(trace_domain()); }

} // namespace kiln::rtc

#else

kiln::rtc::TraceRange::TraceRange(std::string_view /*action*/, std::string_view /*subject*/) {}
kiln::rtc::TraceRange::~TraceRange() = default;

#endif
