#include "src/support/library.hpp"

#include "src/support/places.hpp"
#include "src/support/system.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

namespace kiln {
namespace {

namespace fs = std::filesystem;

void add_absolute(std::vector<fs::path>& folders, std::string_view list, char separator) {
  for (const std::string_view entry : split(list, separator))
    if (trim(entry).starts_with('/')) folders.emplace_back(trim(entry));
}

std::vector<fs::path> chosen_folders(const LibrarySearch& search) {
  std::vector<fs::path> folders;
  add_absolute(folders, environment("LD_LIBRARY_PATH").value_or(""), ':');
  for (const fs::path& prefix : search.prefixes)
    if (prefix.is_absolute()) folders.insert(folders.end(), {prefix / "lib64", prefix / "lib"});
  return folders;
}

std::optional<fs::path> real_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  return fs::canonical(path);
}

std::optional<fs::path> look_for(const LibrarySearch& search, const std::vector<std::string>& names) {
  if (auto found = library_in(chosen_folders(search), names)) return found;
  return library_in(system_library_folders(), names);
}

} // namespace

Library::Library(const std::string& name)
    : name_(name), handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
  if (handle_ == nullptr) throw UnavailableError("cannot load " + name + ": " + ::dlerror());
}

void* Library::address(const char* symbol, bool required) const {
  void* found = ::dlsym(handle_, symbol);
  if (found == nullptr && required)
    throw UnavailableError(name_ + " has no " + symbol + ": it is too old, or another library");
  return found;
}

std::optional<fs::path> library_in(const std::vector<fs::path>& folders, const std::vector<std::string>& names) {
  for (const fs::path& folder : folders)
    for (const std::string& name : names)
      if (auto found = real_file(folder / name)) return found;
  return std::nullopt;
}

std::vector<fs::path> system_library_folders() {
  std::vector<fs::path> folders;
  glob_t lists{};
  if (::glob("/etc/ld.so.conf.d/*.conf", 0, nullptr, &lists) == 0)
    for (std::size_t i = 0; i < lists.gl_pathc; ++i)
      add_absolute(folders, read_file(lists.gl_pathv[i]).value_or(""), '\n');
  ::globfree(&lists);
  folders.insert(folders.end(), {"/usr/lib64", "/usr/lib"});
  return folders;
}

fs::path find_library(const LibrarySearch& search) {
  if (const auto named = environment(search.variable)) {
    const bool is_path = named->find('/') != std::string::npos;
    if (auto found = is_path ? real_file(*path_in_variable(search.variable)) : look_for(search, {*named}))
      return *found;
    throw UnavailableError(std::string(search.variable) + " names " + *named + ", and there is no such library");
  }
  if (auto found = look_for(search, search.names)) return *found;
  std::vector<std::string> places{"LD_LIBRARY_PATH"};
  for (const fs::path& prefix : search.prefixes)
    if (prefix.is_absolute()) places.push_back(prefix.string());
  throw UnavailableError(search.what + " was not found: no " + join(search.names, " or ") + " in " +
                         join(places, ", ") + " or the system's folders; install it, or name it in " + search.variable);
}

fs::path executable_path() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

namespace {

fs::path find_own_module() {
  Dl_info info{};
  link_map* module = nullptr;
  // The executable's own entry has an empty name.
  if (::dladdr1(reinterpret_cast<const void*>(&find_own_module), &info, reinterpret_cast<void**>(&module),
                RTLD_DL_LINKMAP) != 0 &&
      module->l_name[0] != '\0')
    return real_file(module->l_name).value_or(module->l_name);
  return executable_path();
}

/// Later the working directory may have changed, or a link may lead to another install.
[[gnu::constructor]] void note_own_module() { (void)own_module_path(); }

} // namespace

fs::path own_module_path() {
  static const auto* const path = new fs::path(find_own_module()); // It outlives main, as kiln's objects may.
  return *path;
}

} // namespace kiln
