#include "rtc/attach/core/observer.hpp"

#include "rtc/attach/core/pairs.hpp"
#include "src/support/build_info.hpp"

#include <dlfcn.h>

#include <cstdlib>

namespace kiln::rtc::attach {
namespace {

Observer* load_observer() noexcept {
  const char* path = ::secure_getenv(observer_variable);
  if (path == nullptr || *path == '\0') return nullptr;
  void* library = ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
  auto* make = reinterpret_cast<MakeObserver*>(library == nullptr ? nullptr : ::dlsym(library, observer_function));
  if (make == nullptr) stop(3, std::string("error: the application cannot be tuned: ") + ::dlerror() + '\n');
  Observer* made = make(std::string(build_info::id()).c_str());
  if (made == nullptr)
    stop(3, "error: this `kiln tune` is from another build than the application's libkiln-attach; use that one's\n");
  return made;
}

} // namespace

Observer* const observer = load_observer();

} // namespace kiln::rtc::attach
