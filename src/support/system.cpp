#include "src/support/system.hpp"

#include "src/support/forks.hpp"
#include "src/support/places.hpp"

#include <kiln/error.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace kiln {
namespace {

std::mutex& standard_numbers() {
  static auto* const mutex = new PerProcess<std::mutex>; // It outlives main, as kiln's objects may.
  return mutex->get();
}

std::string limit_text(char flag, int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return std::string("ulimit -") + flag + " is " +
         (limit.rlim_cur == RLIM_INFINITY ? "unlimited" : std::to_string(limit.rlim_cur));
}

} // namespace

Descriptor::Descriptor(int fd) : fd_(fd) {
  if (fd < 0 || fd > STDERR_FILENO) return;
  const int moved = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved >= 0) ::close(std::exchange(fd_, moved));
}

Descriptor::~Descriptor() {
  const int saved = errno;
  if (fd_ >= 0) ::close(fd_);
  errno = saved;
}

StandardNumbersTaken::StandardNumbersTaken() : alone_(standard_numbers()) {
  // Reading and writing such a descriptor fail as they do on a closed one.
  int fd = 0;
  while ((fd = ::open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) taken_.at(fd) = true;
  if (fd >= 0) ::close(fd);
}

StandardNumbersTaken::~StandardNumbersTaken() {
  const int saved = errno;
  for (int fd = 0; fd <= STDERR_FILENO; ++fd)
    if (taken_.at(fd)) ::close(fd);
  errno = saved;
}

Descriptor open_file(const std::filesystem::path& path, int flags, mode_t mode) {
  std::optional<StandardNumbersTaken> taken;
  if ((flags & O_CREAT) != 0) taken.emplace(); // Any other may be a pipe, whose opening waits.
  Descriptor file(static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, mode))));
  if (!file && (errno == EMFILE || errno == ENFILE))
    throw UnavailableError("cannot open " + path.string() + ": " + errno_text(errno));
  return file;
}

Descriptor memory_file(const char* name) {
  const StandardNumbersTaken taken;
  Descriptor file(::memfd_create(name, MFD_CLOEXEC));
  if (!file) throw UnavailableError("cannot make a file in memory: " + errno_text(errno));
  return file;
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  const bool is_open = file && ::fstat(file.get(), &status) == 0;
  if (is_open && status.st_size == 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  const void* start = is_open ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (start == MAP_FAILED)
    throw InputError(Diagnostic{.where = {path}, .message = "cannot read the file: " + errno_text(errno)});
  bytes_ = {static_cast<const char*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool is_safe_in_quotes(std::string_view path) { return path.find_first_of("$`\"\\\n") == std::string_view::npos; }

std::optional<std::filesystem::path> chosen_temporary_folder() {
  std::optional<std::filesystem::path> folder = path_in_variable("TMPDIR");
  std::error_code missing;
  if (folder && !is_safe_in_quotes(folder->string() + canonical(*folder, missing).string())) folder.reset();
  return folder;
}

TemporaryDirectory::TemporaryDirectory() {
  for (const std::string& parent :
       {chosen_temporary_folder().value_or("/tmp").string(), std::string("/tmp"), std::string("/dev/shm")}) {
    std::string name = parent + "/kiln-XXXXXX";
    if (::mkdtemp(name.data()) != nullptr) {
      path_ = std::filesystem::absolute(name);
      return;
    }
  }
  throw UnavailableError("cannot make a temporary folder: " + errno_text(errno) + "; set TMPDIR to a writable one");
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

FileTime file_time(const timespec& time) {
  constexpr std::int64_t furthest = 9'000'000'000; // Beyond it, nanoseconds overflow.
  return FileTime(std::chrono::seconds(std::clamp<std::int64_t>(time.tv_sec, 0, furthest)) +
                  std::chrono::nanoseconds(time.tv_nsec));
}

std::string errno_text(int code) {
  std::string text = std::generic_category().message(code);
  if (code == EMFILE) text += " (" + limit_text('n', RLIMIT_NOFILE) + ")";
  if (code == EAGAIN)
    text += " (too many processes or threads: " + limit_text('u', RLIMIT_NPROC) + "; a cgroup's pids.max counts too)";
  return text;
}

std::optional<std::string> read_file(const std::filesystem::path& path, struct stat* status, std::size_t most) {
  const Descriptor file = open_file(path, O_RDONLY);
  struct stat own{};
  if (status == nullptr) status = &own;
  if (!file || ::fstat(file.get(), status) != 0) return std::nullopt;
  // One byte more than its size, so that a short read shows the end of a regular file without a second call.
  auto wanted = static_cast<std::size_t>(status->st_size);
  std::string bytes;
  std::size_t filled = 0;
  while (wanted <= most) {
    bytes.resize(wanted + 1);
    const ssize_t got = ::read(file.get(), bytes.data() + filled, bytes.size() - filled);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return std::nullopt;
    filled += static_cast<std::size_t>(got);
    if (got == 0 || (S_ISREG(status->st_mode) && std::cmp_equal(filled, status->st_size))) {
      bytes.resize(filled);
      return bytes;
    }
    if (filled > wanted) wanted = std::max(filled, std::min(most, (2 * filled) + 4096));
  }
  errno = EFBIG;
  return std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

} // namespace kiln
