#pragma once

#include <string_view>

namespace kiln::rtc {

/// An NVTX range in the domain "kiln", for the length of a scope. It does nothing if kiln was built without NVTX.
class TraceRange {
public:
  TraceRange(std::string_view action, std::string_view subject);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

} // namespace kiln::rtc
