#include "rtc/cache/lock_files.hpp"

#include "src/support/text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace kiln::rtc::cache {
namespace {

constexpr int most_successors = 64;
constexpr int beats_per_timeout = 8;
constexpr std::size_t most_remembered = 1U << 16U;

/// Names the set of processes among which this one's ids mean the same: one boot, one PID namespace. Empty if unknown.
std::string process_space() {
  const std::optional<std::string> boot = read_file("/proc/sys/kernel/random/boot_id");
  struct stat space{};
  if (!boot || ::stat("/proc/self/ns/pid", &space) != 0) return "";
  return std::string(trim(*boot)) + "/" + std::to_string(space.st_ino);
}

std::string lock_name(const Digest& key, int number) { return file_name(Kind::lock, key, std::to_string(number)); }

} // namespace

bool holder_is_dead(std::string_view lock_file) {
  const std::vector<std::string_view> lines = split(lock_file, '\n');
  if (lines.size() != 3 || lines[0].empty() || lines[0] != process_space()) return false;
  const auto pid = leading_number<pid_t>(lines[1]);
  if (pid <= 0) return false;
  if (::kill(pid, 0) != 0) return errno == ESRCH;
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/stat").value_or("");
  const std::size_t name_end = status.rfind(')');
  return name_end != std::string::npos && status.compare(name_end, 3, ") Z") == 0;
}

class LockFiles::Held : public CacheLock {
public:
  Held(std::shared_ptr<LockFiles> locks, const Digest& key, int number, Descriptor file)
      : locks_(std::move(locks)), key_(key), number_(number), heartbeat_(std::move(file)) {
    locks_->keep_alive(*heartbeat_);
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  ~Held() override {
    {
      const std::lock_guard lock(locks_->mutex_);
      locks_->held_.erase(&*heartbeat_);
    }
    // If this process was stopped meanwhile, the name may be another's by now.
    const auto own = heartbeat_->last();
    const auto named = Heartbeat::last_at(locks_->folder_.path_of(lock_name(key_, number_)));
    const bool ours = own && named && own->file == named->file;
    heartbeat_.reset(); // NFS keeps a file that is removed while open under another name.
    for (int number = 0; ours && number <= number_; ++number) locks_->folder_.remove(lock_name(key_, number));
  }

private:
  std::shared_ptr<LockFiles> locks_;
  Digest key_;
  int number_;
  std::optional<Heartbeat> heartbeat_;
};

LockFiles::LockFiles(Folder folder, std::chrono::milliseconds timeout)
    : folder_(std::move(folder)), timeout_(timeout) {}

std::unique_ptr<CacheLock> LockFiles::try_lock(const Digest& key) {
  for (int number = 0; number < most_successors; ++number) {
    const std::string name = lock_name(key, number);
    if (Descriptor file = folder_.create(name, O_EXCL)) {
      // Without this text, as on a full disk, others merely wait for the heartbeat to stop.
      const std::string holder = process_space() + "\n" + std::to_string(::getpid()) + "\n";
      if (within_file_size_limit(holder.size())) (void)write_all(file.get(), holder);
      return std::make_unique<Held>(shared_from_this(), key, number, std::move(file));
    }
    if (errno != EEXIST) break;
    if (!abandoned(name)) return nullptr;
  }
  return std::make_unique<CacheLock>();
}

bool LockFiles::abandoned(const std::string& name) {
  // Reading it first also makes NFS fetch its times afresh.
  if (const std::optional<StoredFile> lock_file = folder_.read(name); lock_file && holder_is_dead(lock_file->bytes))
    return true;

  const LastSeen now{Heartbeat::last_at(folder_.path_of(name)), std::chrono::steady_clock::now()};
  const std::lock_guard lock(mutex_);
  if (last_seen_.size() > most_remembered)
    std::erase_if(last_seen_, [&](const auto& old) { return now.since - old.second.since > 10 * timeout_; });
  LastSeen& last = last_seen_.try_emplace(name, now).first->second;
  if (last.beat != now.beat) last = now;
  return now.since - last.since >= timeout_;
}

void LockFiles::keep_alive(const Heartbeat& heartbeat) {
  const std::lock_guard lock(mutex_);
  held_.insert(&heartbeat);
  try {
    if (!beater_.joinable()) beater_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): at worst, another compiles it too.
  }
  wake_.notify_all();
}

void LockFiles::beat(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return !held_.empty(); }) && !stop.stop_requested()) {
    wake_.wait_for(lock, stop, timeout_ / beats_per_timeout, [] { return false; });
    for (const Heartbeat* heartbeat : held_) heartbeat->beat();
  }
}

} // namespace kiln::rtc::cache
