#include "rtc/bundle/processor.hpp"

#include "rtc/cpu/binary.hpp"

#include <sys/utsname.h>

namespace kiln::rtc::cache {

std::vector<std::string> processor_features() {
  utsname system{};
  ::uname(&system);
  std::vector<std::string> features{system.machine};
  for (int level = 1; level <= cpu::instruction_level(); ++level) features.push_back(cpu::instruction_set(level));
  return features;
}

} // namespace kiln::rtc::cache
