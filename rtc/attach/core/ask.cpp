#include "rtc/attach/core/ask.hpp"

#include "src/support/build_info.hpp"
#include "src/support/wire.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <filesystem>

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
  for (const std::string_view way : {std::string_view("."), std::string_view("../bin")})
    if (fs::exists(folder / way / "kiln-worker", ignored)) return folder / way / "kiln-worker";
  return (folder / build_info::library_to_programs() / "kiln-worker").lexically_normal();
}

/// What it writes to its standard output. Throws Error.
std::string output_of(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) throw Error(std::strerror(errno));

  // It keeps the other descriptors, since an override file may be one of them.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  if (::access(first_folder.data(), X_OK) == 0) posix_spawn_file_actions_addchdir_np(&actions, first_folder.data());
  pid_t worker = 0;
  const int error = ::posix_spawn(&worker, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);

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

Reply ask_worker(Vendor vendor, const std::string& library, const std::vector<std::string>& files) {
  const bool is_preloaded = ::dlsym(RTLD_DEFAULT, "kiln_is_preloaded") != nullptr;
  std::vector<std::string> command{worker_path(), "--attach", vendor == Vendor::cuda ? "cuda" : "hip",
                                   is_preloaded ? "preloaded" : "linked", library};
  command.insert(command.end(), files.begin(), files.end());
  try {
    const std::string output = output_of(command);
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
