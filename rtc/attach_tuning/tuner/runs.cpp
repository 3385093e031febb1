#include "rtc/attach_tuning/tuner/runs.hpp"

#include "rtc/attach/core/observer.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace kiln::rtc::attach {
namespace {

void add_process(Profile& all, Profile own) {
  for (std::string& file : own.files)
    if (std::ranges::count(all.files, file) == 0) all.files.push_back(std::move(file));
  for (KernelProfile& kernel : own.kernels) {
    const auto known = std::ranges::find(all.kernels, kernel.id, &KernelProfile::id);
    if (known == all.kernels.end()) {
      all.kernels.push_back(std::move(kernel));
      continue;
    }
    // The samples are those of one process, since each counts its own launches.
    if (kernel.milliseconds > known->milliseconds) known->samples = std::move(kernel.samples);
    known->is_exposed = known->is_exposed || kernel.is_exposed;
    known->launches += kernel.launches;
    known->captured += kernel.captured;
    known->milliseconds += kernel.milliseconds;
  }
  all.copies.insert(all.copies.end(), own.copies.begin(), own.copies.end());
  all.has_unseen_copies = all.has_unseen_copies || own.has_unseen_copies;
}

std::string last_line_of(const std::filesystem::path& file) {
  constexpr std::size_t longest = 400;
  const MappedFile log(file);
  const std::string_view text = trim(log.bytes());
  return std::string(text.substr(text.rfind('\n') + 1, longest));
}

} // namespace

double Observed::kernel_milliseconds() const {
  double sum = 0;
  for (const KernelProfile& kernel : profile.kernels) sum += kernel.milliseconds;
  return sum;
}

void Observed::read_profiles() {
  const std::filesystem::directory_iterator entries(folder->path());
  for (const std::filesystem::path& file : std::set<std::filesystem::path>(begin(entries), end(entries))) {
    if (file.extension() == profile_extension) add_process(profile, wire::unpack<Profile>(read_file(file).value()));
    if (file.extension() == copies_extension) kept_copies.push_back(file);
  }
}

std::vector<std::string> agent_variables(const std::filesystem::path& library,
                                         const std::filesystem::path& run_folder) {
  return {std::string(observer_variable) + '=' + library.string(),
          std::string(run_folder_variable) + '=' + run_folder.string()};
}

Observed Runs::run(const Options& options) const {
  Observed observed{.folder = std::make_shared<TemporaryDirectory>()};
  const std::filesystem::path& folder = observed.folder->path();
  write_file(folder / plan_file, wire::pack(options.plan));
  const Descriptor listener = listen_in(folder);
  const Descriptor log = open_file(folder / "output", O_WRONLY | O_CREAT, 0600);
  Invocation own = command;
  for (const std::string& variable : agent_variables(agent, folder)) own.set(variable);
  std::vector<std::string> files(options.configuration.begin(), options.configuration.end());
  for (std::size_t at = 0; at < files.size(); ++at)
    if (has(files[at], ":")) // It would divide the variable.
      std::filesystem::create_symlink(options.configuration[at], files[at] = folder / (std::to_string(at) + ".json"));
  own.set("KILN_CONFIG=" + join(files, ":"));

  auto start = std::chrono::steady_clock::now();
  Child child(own, options.is_quiet ? std::vector{-1, log.get(), log.get()} : std::vector{-1, output, STDERR_FILENO});
  // Counting pauses, not reading a clock, keeps a suspended job from looking hung.
  constexpr std::chrono::milliseconds tick(5);
  for (std::chrono::duration<double> waited{}; !child.has_ended() && !observed.was_killed; waited += tick) {
    pause(tick);
    observed.was_killed = options.most_seconds > 0 && waited.count() > options.most_seconds;
    if (pollfd offer{listener.get(), POLLIN, 0}; options.serve && ::poll(&offer, 1, 0) > 0) {
      const auto held = std::chrono::steady_clock::now();
      observed.was_killed =
          !options.serve(Channel(Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC))));
      start += std::chrono::steady_clock::now() - held;
    }
  }
  observed.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  seconds_of_its_own += observed.seconds;
  if (observed.was_killed) child.kill();
  observed.status = child.wait().value();
  observed.read_profiles();
  if (options.is_quiet) observed.last_line = last_line_of(folder / "output");
  return observed;
}

} // namespace kiln::rtc::attach
