// Gives the runtime kiln's build of each module that an override touches.

#include "rtc/attach/core/ask.hpp"
#include "rtc/attach/core/observer.hpp"
#include "rtc/attach/core/pairs.hpp"
#include "rtc/attach/core/values.hpp"
#include "src/support/lists.hpp"

#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <utility>

namespace kiln::rtc::attach {
namespace {

/// What both vendors' compilers hand to the runtime for a module.
struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* module;
  const void* units; ///< In version 2, those of a device link.
};

struct LoadedFile {
  std::uintptr_t base = 0;
  std::string name{}; ///< Empty for the executable.

  auto operator<=>(const LoadedFile&) const = default;
};

using FileAndVendor = std::pair<LoadedFile, Vendor>;

struct Registered {
  FileAndVendor file{};
  std::unique_ptr<Wrapper> wrapper{};
  std::shared_ptr<const Replacement> replacement{};
  std::map<std::string, Overridden*, std::less<>> kernels{};
};

struct State {
  std::recursive_mutex mutex{}; ///< A linked hook may call a preloaded one.
  /// Those that the worker has answered for, with their replacements by address.
  std::map<FileAndVendor, std::map<std::uintptr_t, std::shared_ptr<const Replacement>>> files{};
  std::map<std::pair<const void*, void**>, Registered> modules{};          ///< By runtime and handle.
  std::map<std::pair<const void*, std::size_t>, char> variant_addresses{}; ///< By their kernel's, and their number.
  std::map<std::string, Named> unknown{};
  std::set<std::string> said{};
  std::string listed{}; ///< The latest value of KILN_CONFIG that was not empty.
  std::vector<ConfigFile> configuration{};
  std::vector<GpuValues> values{};
};

pid_t first_process = 0;

/// That of the first module; null until there is one.
std::atomic<const Runtime*> first_runtime = nullptr;
// Whether these were used while there was no configuration.
std::atomic<bool> has_modules_as_built = false;
std::atomic<bool> has_given_defaults = false;
/// Null unless there is a configuration. It outlives main, as the modules do.
std::atomic<State*> active = nullptr;

std::string_view listed_files() {
  const char* files = ::secure_getenv("KILN_CONFIG");
  return files == nullptr ? "" : files;
}

State* state_if_configured() {
  if (listed_files().empty()) return active;
  static State* const state = [] {
    active = new State;
    // A child must not inherit the lock from a thread that is opening a plugin.
    ::pthread_atfork([] { active.load()->mutex.lock(); }, [] { active.load()->mutex.unlock(); },
                     [] { std::construct_at(&active.load()->mutex); });
    return active.load();
  }();
  return state;
}

[[gnu::constructor]] void note_first_process() { first_process = ::getpid(); }

/// Only now is it certain that no module will be opened that has the name.
[[gnu::destructor]] void report_unknown_names() {
  if (::getpid() != first_process) return;
  if (const State* state = active)
    for (const auto& [key, named] : state->unknown) std::fputs(named.unknown.c_str(), stderr);
  else if (!has_modules() && !listed_files().empty() && !is_preloaded())
    std::fputs("warning: KILN_CONFIG was not applied, since no attached file had a kernel; link kiln::attach to each "
               "library that has some\n",
               stderr);
}

/// The one that holds the address comes first. Empty if none does.
std::vector<LoadedFile> loaded_files(const void* address, bool with_others) {
  struct Search {
    std::uintptr_t address;
    bool with_others;
    bool is_found = false;
    std::vector<LoadedFile> files{};
  } search{reinterpret_cast<std::uintptr_t>(address), with_others};
  ::dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void* data) {
        auto& [wanted, takes_others, is_found, files] = *static_cast<Search*>(data);
        bool holds = false;
        for (const ElfW(Phdr) & segment : std::span(file->dlpi_phdr, file->dlpi_phnum))
          holds = holds || (segment.p_type == PT_LOAD && wanted - file->dlpi_addr - segment.p_vaddr < segment.p_memsz);
        if (holds || takes_others)
          files.insert(holds ? files.begin() : files.end(), {file->dlpi_addr, file->dlpi_name});
        is_found = is_found || holds;
        return 0;
      },
      &search);
  return search.is_found ? search.files : std::vector<LoadedFile>();
}

std::string path_of(const LoadedFile& file) {
  std::error_code ignored;
  if (!file.name.empty()) return std::filesystem::absolute(file.name, ignored);
  // Where the loader was started by hand, it is the process's executable.
  if (::getauxval(AT_BASE) == 0) return std::filesystem::absolute(program_invocation_name, ignored);
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

/// HIP's runtime; empty if the process has none.
std::string hip_library(const std::vector<LoadedFile>& files) {
  for (const LoadedFile& file : files)
    if (file.name.find("libamdhip64") != std::string::npos) return path_of(file);
  return "";
}

void stop_at_a_launch_if_no_gpu(const Reply& reply, Vendor vendor) {
  if (!reply.no_gpu.empty())
    note_no_gpu(vendor, "error: " + std::string(active ? "KILN_CONFIG" : "the defaults for this GPU") +
                            " cannot be applied, since the application has a GPU and kiln found none: " + reply.no_gpu +
                            '\n');
}

/// Host code and kernels have to agree, so the values cannot change once either has any.
void keep_values(State& state, const Reply& reply) {
  const bool is_for_older_files = std::ranges::any_of(
      reply.replacements, [](const Replacement& each) { return each.has_constants && each.file != 0; });
  if ((reply.changes_values && has_given_defaults) || (is_for_older_files && has_modules_as_built) ||
      (!reply.values.empty() && !state.values.empty() && reply.values != state.values))
    stop(2, "error: a library would get other constants than the process has used so far; set KILN_CONFIG before it "
            "starts, and build all its files for the same targets\n");
  if (state.values.empty()) state.values = reply.values;
}

/// One query covers all files that are loaded by now, since an application may have hundreds.
void ask_about_new_files(State& state, Vendor vendor, const void* address) {
  std::vector<LoadedFile> files = loaded_files(address, true);
  const std::string library = vendor == Vendor::hip ? hip_library(files) : "";
  std::erase_if(files, [&](const LoadedFile& file) { return state.files.contains({file, vendor}); });
  const std::vector<std::string> paths = transformed(files, path_of);

  if (!listed_files().empty() && std::exchange(state.listed, listed_files()) != listed_files())
    state.configuration.clear();
  Reply reply = ask_worker(vendor, library, paths, state.configuration);
  if (reply.exit_code != 0) stop(reply.exit_code, reply.messages);
  state.configuration = std::move(reply.configuration);
  for (std::size_t at = 0; at < files.size(); ++at)
    if (!reply.no_gpu.empty() || std::ranges::count(reply.read, at) != 0) state.files.try_emplace({files[at], vendor});
  if (state.said.insert(reply.messages).second) std::fputs(reply.messages.c_str(), stderr);
  stop_at_a_launch_if_no_gpu(reply, vendor);
  keep_values(state, reply);
  for (const Named& named : reply.named)
    if (Named& known = state.unknown.try_emplace(named.key, named).first->second;
        named.unknown.empty() || (!known.unknown.empty() && named.suggests))
      known = named;
  for (Replacement& each : reply.replacements) {
    const LoadedFile& file = files.at(each.file);
    const std::uintptr_t start = file.base + each.address;
    if (loaded_files(reinterpret_cast<const void*>(start + each.bytes - 1), false) != std::vector{file} ||
        Digest::of({reinterpret_cast<const char*>(start), each.bytes}) != each.digest)
      stop(1, "error: " + paths[each.file] + " has changed since it was loaded, so KILN_CONFIG cannot be applied\n");
    state.files[{file, vendor}][start] = std::make_shared<const Replacement>(std::move(each));
  }
}

} // namespace

std::vector<GpuValues> values_of_the_node(const void* address, bool needs_gpu) {
  State* state = has_modules_as_built ? active.load() : state_if_configured();
  if (state == nullptr) has_given_defaults = true;
  if (state == nullptr && !needs_gpu) return {};
  const std::vector<LoadedFile> files = loaded_files(address, true);
  const std::string library = hip_library(files);
  const Vendor vendor = has_modules() ? first_runtime.load()->vendor : library.empty() ? Vendor::cuda : Vendor::hip;
  if (state != nullptr) {
    const std::lock_guard lock(state->mutex);
    if (!state->files.contains({files.at(0), vendor})) ask_about_new_files(*state, vendor, address);
    return state->values;
  }
  const Reply reply = ask_worker(vendor, library, transformed(files, path_of), {{"the defaults", "{}"}});
  if (reply.exit_code != 0) stop(reply.exit_code, reply.messages);
  if (!reply.replacements.empty())
    stop(2, "error: the application's sources have the defaults of different targets; build all for the same ones\n");
  stop_at_a_launch_if_no_gpu(reply, vendor);
  return reply.values;
}

int current_capability() {
  const Runtime* runtime = first_runtime;
  if (runtime == nullptr) return 0;
  const bool is_cuda = runtime->vendor == Vendor::cuda;
  int device = 0;
  int major = 0;
  int minor = 0;
  const bool is_known = runtime->current_device(&device) == 0 &&
                        runtime->device_attribute(&major, is_cuda ? 75 : 23, device) == 0 &&
                        runtime->device_attribute(&minor, is_cuda ? 76 : 61, device) == 0;
  return is_known ? (10 * major) + minor : 0;
}

bool has_modules() noexcept { return first_runtime != nullptr; }

namespace {

void** register_or_replace(const Runtime& runtime, const void* wrapper) {
  // A copy, since its file may be closed.
  if (first_runtime == nullptr) first_runtime = new Runtime(runtime); // NOLINT(bugprone-unhandled-exception-at-new)
  State* state = state_if_configured();
  if (state == nullptr) has_modules_as_built = true;
  if (state == nullptr) return runtime.register_module(wrapper);
  const int saved_errno = errno;
  const Wrapper& original = *static_cast<const Wrapper*>(wrapper);
  const std::vector<LoadedFile> holder = loaded_files(original.module, false);
  if (holder.empty()) return runtime.register_module(wrapper);

  const std::lock_guard lock(state->mutex);
  Registered module{{holder.front(), runtime.vendor}};
  if (!state->files.contains(module.file)) ask_about_new_files(*state, runtime.vendor, original.module);
  const auto& replacements = state->files[module.file];
  if (const auto found = replacements.find(reinterpret_cast<std::uintptr_t>(original.module));
      found != replacements.end()) {
    module.replacement = found->second;
    module.wrapper = std::make_unique<Wrapper>(Wrapper{original.magic, 1, module.replacement->module.data(), nullptr});
    for (const Override& each : module.replacement->overrides)
      module.kernels[each.symbol] = new Overridden{each}; // NOLINT(bugprone-unhandled-exception-at-new): as above.
  }
  errno = saved_errno;
  void** handle = runtime.register_module(module.wrapper ? module.wrapper.get() : wrapper);
  state->modules[{runtime.identity(), handle}] = std::move(module);
  return handle;
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory left for a few names, the application cannot start.
void** register_module(const Runtime& runtime, const void* wrapper) noexcept {
  void** handle = register_or_replace(runtime, wrapper);
  if (observer == nullptr) return handle;
  const char* module = static_cast<const Wrapper*>(wrapper)->module;
  for (const LoadedFile& file : loaded_files(module, false))
    observer->add_module(runtime, handle, path_of(file).c_str(), reinterpret_cast<std::uintptr_t>(module) - file.base);
  return handle;
}

// NOLINTNEXTLINE(bugprone-exception-escape): as above.
void register_kernel(const Runtime& runtime, void** module, const void* host, const char* name) noexcept {
  if (observer != nullptr) observer->add_kernel(runtime, module, host, name);
  State* state = active;
  if (state == nullptr) return;
  const std::lock_guard lock(state->mutex);
  const auto known = state->modules.find({runtime.identity(), module});
  if (known == state->modules.end()) return;
  const auto kernel = known->second.kernels.find(std::string_view(name));
  if (kernel == known->second.kernels.end()) return;
  if (const Pair* pair = find_pair(runtime, host); pair != nullptr && &pair->kernel == kernel->second) return;
  if (kernel->second->copy.empty()) return add_pair(runtime, host, host, {}, *kernel->second);
  // The runtime knows a kernel by an address on the host. Where several modules register one address, it then takes
  // the copy from the same module as the kernel, with the same variables.
  const auto add_version = [&](const void* address, const std::string& symbol) {
    runtime.register_kernel(module, address, symbol.c_str(), symbol.c_str(), -1, nullptr, nullptr, nullptr, nullptr,
                            nullptr);
    return address;
  };
  const void* copy = add_version(static_cast<const char*>(host) + 1, kernel->second->copy);
  std::vector<const void*> variants;
  for (const std::string& symbol : kernel->second->variants)
    variants.push_back(add_version(&state->variant_addresses[{host, variants.size()}], symbol));
  add_pair(runtime, host, copy, std::move(variants), *kernel->second);
}

void unregister_module(const Runtime& runtime, void** module) noexcept {
  runtime.unregister_module(module);
  State* state = active;
  if (state == nullptr) return;
  const std::lock_guard lock(state->mutex);
  if (const auto known = state->modules.extract({runtime.identity(), module})) {
    for (const auto& [symbol, kernel] : known.mapped().kernels) kernel->is_registered = false;
    state->files.erase(known.mapped().file); // Another version of the file may be loaded in its place.
  }
}

} // namespace kiln::rtc::attach
