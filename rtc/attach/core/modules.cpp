// Gives the runtime kiln's build of each module that an override touches.

#include "rtc/attach/core/ask.hpp"
#include "rtc/attach/core/pairs.hpp"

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
  std::map<std::pair<const void*, void**>, Registered> modules{}; ///< By runtime and handle.
  std::map<std::string, Named> unknown{};
  std::set<std::string> said{};
  std::string listed{}; ///< The latest value of KILN_CONFIG that was not empty.
  std::vector<ConfigFile> configuration{};
};

pid_t first_process = 0;

std::atomic<bool> has_seen_a_module = false;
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
  else if (!has_seen_a_module && !listed_files().empty() && !is_preloaded())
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

/// One question covers all files that are loaded by now, since an application may have hundreds.
void ask_about_new_files(State& state, Vendor vendor, const void* address) {
  std::vector<LoadedFile> files = loaded_files(address, true);
  std::string library;
  for (const LoadedFile& file : files)
    if (vendor == Vendor::hip && file.name.find("libamdhip64") != std::string::npos) library = path_of(file);
  std::erase_if(files, [&](const LoadedFile& file) { return state.files.contains({file, vendor}); });
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const LoadedFile& file : files) paths.push_back(path_of(file));

  if (!listed_files().empty() && std::exchange(state.listed, listed_files()) != listed_files())
    state.configuration.clear();
  Reply reply = ask_worker(vendor, library, paths, state.configuration);
  if (reply.exit_code != 0) stop(reply.exit_code, reply.messages);
  state.configuration = std::move(reply.configuration);
  for (std::size_t at = 0; at < files.size(); ++at)
    if (!reply.no_gpu.empty() || std::ranges::count(reply.read, at) != 0) state.files.try_emplace({files[at], vendor});
  if (state.said.insert(reply.messages).second) std::fputs(reply.messages.c_str(), stderr);
  if (!reply.no_gpu.empty())
    note_no_gpu(vendor, "error: KILN_CONFIG cannot be applied, since the application has a GPU and kiln found none: " +
                            reply.no_gpu + '\n');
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

bool has_modules() noexcept { return has_seen_a_module; }

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory left for a few names, the application cannot start.
void** register_module(const Runtime& runtime, const void* wrapper) noexcept {
  has_seen_a_module = true;
  State* state = state_if_configured();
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

void register_kernel(const Runtime& runtime, void** module, const void* host, const char* name) noexcept {
  State* state = active;
  if (state == nullptr) return;
  const std::lock_guard lock(state->mutex);
  const auto known = state->modules.find({runtime.identity(), module});
  if (known == state->modules.end()) return;
  const auto kernel = known->second.kernels.find(std::string_view(name));
  if (kernel == known->second.kernels.end()) return;
  if (const Pair* pair = find_pair(runtime, host); pair != nullptr && &pair->kernel == kernel->second) return;
  // The runtime knows a kernel by an address on the host. Where several modules register one address, it then takes
  // the copy from the same module as the kernel, with the same variables.
  const void* copy = static_cast<const char*>(host) + 1;
  const char* symbol = kernel->second->copy.c_str();
  runtime.register_kernel(module, copy, symbol, symbol, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
  add_pair(runtime, host, copy, *kernel->second);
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
