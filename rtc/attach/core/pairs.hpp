#pragma once

#include "rtc/attach/core/core.hpp"
#include "rtc/attach/reply.hpp"

#include <atomic>

namespace kiln::rtc::attach {

struct Overridden : Override {
  std::atomic<bool> has_warned = false;
  std::atomic<bool> is_given_up = false; ///< All its launches go to the copy.
  std::atomic<bool> is_exposed = false;  ///< The application has its handle, and may set what no variant gets.
  std::atomic<bool> is_registered = true;
};

/// Launches may look at these at any time, from any thread, so none is ever freed.
struct Pair {
  const void* runtime;
  const void* site;
  const void* copy;
  std::vector<const void*> variants;
  Overridden& kernel;
  Pair* next = nullptr;
};

void add_pair(const Runtime& runtime, const void* site, const void* copy, std::vector<const void*> variants,
              Overridden& kernel);

/// The worker found no GPU. If the runtime does, the application stops with this message at its first launch.
void note_no_gpu(Vendor vendor, const std::string& message);

[[noreturn]] inline void stop(int exit_code, const std::string& message) { stop(exit_code, message.c_str()); }

} // namespace kiln::rtc::attach
