#include "rtc/attach/core/ask.hpp"

#include "src/support/build_info.hpp"
#include "src/support/wire.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <filesystem>
#include <utility>

namespace kiln::rtc::attach {
namespace {

namespace fs = std::filesystem;

/// Relative paths in the environment start where the process was when it loaded kiln.
std::array<char, PATH_MAX> first_folder;

[[gnu::constructor]] void note_first_folder() {
  if (::getcwd(first_folder.data(), first_folder.size()) == nullptr) first_folder[0] = '\0';
}

std::string worker_path() {
  if (const char* named = ::secure_getenv("KILN_WORKER"); named != nullptr && *named != '\0') return named;
  Dl_info own{};
  ::dladdr(first_folder.data(), &own);
  std::error_code ignored;
  const fs::path folder = fs::canonical(fs::path(first_folder.data()) / own.dli_fname, ignored).parent_path();
  for (const std::string_view relative : {std::string_view("."), std::string_view("../bin")})
    if (fs::exists(folder / relative / "kiln-worker", ignored)) return folder / relative / "kiln-worker";
  return (folder / build_info::library_to_programs() / "kiln-worker").lexically_normal();
}

/// What it writes to its standard output. With no `input`, it reads the application's. Throws Error.
std::string output_of(std::vector<std::string> command, std::string_view input) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  // A preloaded library may be attached itself, and would have the worker start another.
  std::vector<char*> variables;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable)
    if (!std::string_view(*variable).starts_with("LD_PRELOAD=")) variables.push_back(*variable);
  variables.push_back(nullptr);
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw Error(std::strerror(errno));

  // It keeps the other descriptors, since an override file may be one of them.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  const int memory = input.empty() ? -1 : ::memfd_create("kiln", MFD_CLOEXEC);
  if (!input.empty()) {
    if (std::cmp_not_equal(::write(memory, input.data(), input.size()), input.size()))
      throw Error(std::strerror(errno));
    posix_spawn_file_actions_adddup2(&actions, memory, STDIN_FILENO);
  }
  if (::access(first_folder.data(), X_OK) == 0) posix_spawn_file_actions_addchdir_np(&actions, first_folder.data());
  pid_t worker = 0;
  const int error = ::posix_spawn(&worker, arguments[0], &actions, nullptr, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  if (memory >= 0) ::close(memory);

  std::string output;
  std::array<char, 1U << 14U> piece{};
  for (ssize_t got = 0; (got = TEMP_FAILURE_RETRY(::read(pipe[0], piece.data(), piece.size()))) > 0;)
    output.append(piece.data(), static_cast<std::size_t>(got));
  ::close(pipe[0]);
  if (error != 0) throw Error(std::strerror(error));
  TEMP_FAILURE_RETRY(::waitpid(worker, nullptr, 0));
  return output;
}

} // namespace

bool is_preloaded() { return ::dlsym(RTLD_DEFAULT, "kiln_is_preloaded") != nullptr; }

Reply ask_worker(Vendor vendor, const std::string& library, const std::vector<std::string>& files,
                 const std::vector<ConfigFile>& configuration) {
  std::vector<std::string> command{worker_path(),
                                   "--attach",
                                   vendor == Vendor::cuda ? "cuda" : "hip",
                                   is_preloaded() ? "preloaded" : "linked",
                                   library,
                                   configuration.empty() ? "first" : "again"};
  command.insert(command.end(), files.begin(), files.end());
  try {
    const std::string output = output_of(command, configuration.empty() ? "" : wire::pack(configuration));
    if (output.empty()) throw Error("it gave no answer");
    wire::Reader reader(output);
    std::string_view build;
    reader(build);
    if (build != build_info::id()) throw Error("it is from another build of kiln");
    return wire::unpack<Reply>(reader.rest());
  } catch (const Error& error) {
    return {.exit_code = 3,
            .messages = "error: KILN_CONFIG cannot be applied without " + command[0] + ": " +
                        error.diagnostic().message +
                        "\nnote: install it with libkiln-attach, or name it in KILN_WORKER\n"};
  }
}

} // namespace kiln::rtc::attach
