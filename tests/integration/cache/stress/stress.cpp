#include "rtc/cache/upkeep.hpp"
#include "src/support/text.hpp"
#include "tests/support/cache/faults.hpp"
#include "tests/support/cache/project.hpp"

#include <kiln/bundle.hpp>

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <random>
#include <thread>

// Each round makes one kind of trouble for real processes that share a cache. A process that is not itself the victim
// must get the binaries of an undisturbed compile, and nothing may be left running.
// KILN_STRESS_ROUNDS and KILN_STRESS_SEED choose the run; the seed fixes each round's fault, values and delays.
namespace kiln::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using rtc::cache::Kind;

/// The fields of /proc/PID/stat after the name: state, parent... Empty if it is gone.
std::vector<std::string> status_of(const std::string& pid) {
  const std::string text = read_file("/proc/" + pid + "/stat").value_or("");
  if (text.empty()) return {};
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(text.rfind(')') + 2), ' ');
  return {fields.begin(), fields.end()};
}

bool has_ended(const Fork& process) { return status_of(std::to_string(process.pid())).at(0) == "Z"; }

/// A living child of `parent`, the one of that number if it has so many; else `parent`.
pid_t child_of(pid_t parent, std::size_t number) {
  std::vector<pid_t> children;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc"))
    if (const std::string pid = entry.path().filename(); is_digit(pid[0]))
      if (const auto status = status_of(pid);
          status.size() > 1 && status[0] != "Z" && status[1] == std::to_string(parent))
        children.push_back(std::stoi(pid));
  return children.empty() ? parent : children[number % children.size()];
}

/// Signals one child of `parent`, through a handle, so that a reused process id is never hit. Whether it had one.
bool signal_a_child(pid_t parent, int number) {
  const auto is_child = [&](const std::string& pid) {
    const std::vector<std::string> status = status_of(pid);
    return status.size() > 1 && status[0] != "Z" && status[1] == std::to_string(parent);
  };
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const std::string pid = entry.path().filename();
    if (!is_digit(pid[0]) || !is_child(pid)) continue;
    const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, std::stoi(pid), 0)));
    if (handle && is_child(pid)) return ::syscall(SYS_pidfd_send_signal, handle.get(), number, nullptr, 0) == 0;
  }
  return false;
}

struct Variant {
  std::string name;
  Settings settings;
  std::string code;
  std::chrono::milliseconds takes;
};

class Stress : public ::testing::Test {
protected:
  /// Compiles without a cache, for the truth and for the bundle.
  void add_variant(const std::string& name, const Settings& settings) {
    const auto start = std::chrono::steady_clock::now();
    images.push_back(compile(settings, {.cache = {.enabled = false}}));
    const auto takes = std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    variants.push_back({name, settings, code_of(images.back()), takes});
  }

  [[nodiscard]] std::size_t below(std::size_t end) { return random() % end; }
  void pause_up_to(std::chrono::milliseconds most) { std::this_thread::sleep_for(most * below(1000) / 1000); }

  /// "right", or what went wrong.
  [[nodiscard]] std::string attempt(const Variant& wanted) const {
    try {
      return code_of(compile(wanted.settings, options)) == wanted.code ? "right" : "A WRONG BINARY";
    } catch (const CompileError& error) {
      return std::string("CompileError: ") + error.what();
    }
  }
  [[nodiscard]] Fork start() const {
    return Fork([this] { return attempt(*variant); });
  }
  void expect_right() const { EXPECT_EQ(start().result(), "right"); }
  void forget_entries() const {
    for (const fs::path& entry : entries_in(folder)) fs::remove(entry);
  }

  /// Each round counts as struck only if its fault met something.
  bool signal_worker(const Fork& victim, int number) {
    EXPECT_TRUE(eventually([&] { return signal_a_child(victim.pid(), 0) || has_ended(victim); }));
    pause_up_to(variant->takes * 3 / 4);
    // A worker, one of its forks, or a compiler that it runs.
    pid_t parent = victim.pid();
    while (below(2) == 0)
      if (const pid_t child = child_of(parent, random()); child_of(child, 0) != child) parent = child;
    return signal_a_child(parent, number);
  }

  bool signal_holder(const Fork& victim, int number) {
    const auto holds = [&] {
      return std::ranges::any_of(files_of(Kind::lock, folder), [&](const fs::path& lock_file) {
        return read_file(lock_file).value_or("").ends_with("\n" + std::to_string(victim.pid()) + "\n");
      });
    };
    EXPECT_TRUE(eventually([&] { return holds() || has_ended(victim); }));
    pause_up_to(variant->takes / 2);
    victim.signal(number);
    return holds();
  }

  bool hurt_worker(int number) {
    forget_entries();
    if (number == SIGSTOP) options.time_limit = 1000ms + 2 * variant->takes;
    Fork victim = start();
    options.time_limit = CompileOptions().time_limit;
    const bool struck = signal_worker(victim, number);
    expect_right();
    EXPECT_THAT(victim.result(), ::testing::AnyOf("right", StartsWith("CompileError")));
    return struck;
  }

  bool kill_holder() {
    forget_entries();
    const Fork victim = start();
    if (below(3) == 0) signal_worker(victim, SIGSTOP); // It cannot then notice by itself that it is alone.
    const bool struck = signal_holder(victim, SIGKILL);
    Fork second = start();
    expect_right();
    EXPECT_EQ(second.result(), "right");
    return struck;
  }

  bool stop_holder() {
    forget_entries();
    Fork victim = start();
    const bool struck = signal_holder(victim, SIGSTOP);
    expect_right();
    if (below(2) == 0) return struck;
    victim.signal(SIGCONT);
    EXPECT_EQ(victim.result(), "right");
    return struck;
  }

  void damage(const fs::path& file, bool cut) {
    const std::size_t size = fs::file_size(file);
    const std::size_t bit = size == 0 ? 0 : below(8 * (below(2) == 0 ? size : std::min<std::size_t>(size, 128)));
    if (cut || size == 0)
      fs::resize_file(file, bit / 8);
    else
      flip_bit(file, bit);
  }

  bool damage_entries(bool cut) {
    expect_right();
    const bool struck = !entries_in(folder).empty();
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) damage(file, cut);
    Fork second = start();
    expect_right();
    EXPECT_EQ(second.result(), "right");
    Fork later([&] { return join(compiled_in(compile(variant->settings, options)), " "); });
    EXPECT_EQ(later.result(), "") << "these were not replaced";
    return struck;
  }

  bool damage_bundle(bool cut) {
    const fs::path file = scratch / "app.bundle";
    write_bundle(file, images);
    options.bundles = {file};
    expect_right();
    damage(file, cut);
    EXPECT_THAT(start().result(), StartsWith(file.string() + ": error: this "));
    return true;
  }

  /// `hinder` runs in the process, which must then work and give one notice.
  bool with_bad_disk(const std::function<void()>& hinder) {
    Fork process([&] {
      Notices notices;
      options.on_notice = notices.handler();
      hinder();
      const std::string result = attempt(*variant);
      const auto complaints = std::ranges::count_if(
          notices.texts, [](const std::string& text) { return text.find("cannot write") != std::string::npos; });
      return result + ", complaints: " + std::to_string(complaints);
    });
    EXPECT_EQ(process.result(), "right, complaints: 1");
    return true;
  }

  bool fill_disk() {
    forget_entries();
    return with_bad_disk([&, pages = 1 + below(2)] {
      if (mount_small_disk(folder, pages * 4096)) return;
      options.cache.directory = project.defaults() / "cache"; // Without the right to mount: a place that takes nothing.
    });
  }

  bool make_read_only() {
    forget_entries();
    fs::permissions(folder, fs::perms(0555));
    with_bad_disk(give_up_privileges);
    fs::permissions(folder, fs::perms(0755));
    return true;
  }

  bool evict_under_readers() {
    expect_right();
    options.cache.max_bytes = (8 + below(24)) * rtc::cache::block_size;
    const auto read_often = [&] {
      std::string result = "right";
      for (int i = 0; i < 8 && result == "right"; ++i) result = attempt(*variant);
      return result;
    };
    Fork first(read_often);
    Fork second(read_often);
    std::uint64_t removed = 0;
    for (int i = 0; i < 3; ++i) {
      pause_up_to(10ms);
      const rtc::cache::Folder shared(folder, true);
      removed += (below(2) == 0 || i == 0 ? clear(shared) : prune(shared, below(8) * 4096)).removed.entries;
    }
    EXPECT_EQ(first.result(), "right");
    EXPECT_EQ(second.result(), "right");
    return removed != 0;
  }

  Project project{2};
  Project forked{3};
  Project linked{2};
  Scratch scratch;
  fs::path folder = scratch / "cache";
  std::vector<Image> images;
  std::vector<Variant> variants;

  std::mt19937_64 random;
  const Variant* variant = nullptr;
  CompileOptions options;
};

TEST_F(Stress, LeavesNoWrongBinaryNoHangNoProcessAndNoFile) {
  KILN_NEEDS_COMPILER(Backend::cuda);
  KILN_NEEDS_COMPILER(Backend::cpu);
  KILN_NEEDS_FULL_COMPILER(Backend::cuda);
  ASSERT_EQ(::prctl(PR_SET_CHILD_SUBREAPER, 1), 0); // Orphans become this process's children.
  const std::vector<std::pair<std::string, std::function<bool()>>> faults{
      {"killed worker", [&] { return hurt_worker(SIGKILL); }},
      {"stopped worker", [&] { return hurt_worker(SIGSTOP); }},
      {"killed holder", [&] { return kill_holder(); }},
      {"stopped holder", [&] { return stop_holder(); }},
      {"truncated entries", [&] { return damage_entries(true); }},
      {"flipped entries", [&] { return damage_entries(false); }},
      {"truncated bundle", [&] { return damage_bundle(true); }},
      {"flipped bundle", [&] { return damage_bundle(false); }},
      {"full disk", [&] { return fill_disk(); }},
      {"read-only disk", [&] { return make_read_only(); }},
      {"eviction under readers", [&] { return evict_under_readers(); }}};
  const std::size_t rounds = std::stoul(environment("KILN_STRESS_ROUNDS").value_or(std::to_string(faults.size())));
  const std::size_t seed = std::stoul(environment("KILN_STRESS_SEED").value_or("1"));

  const fs::path temporary = scratch / "tmp";
  fs::create_directory(temporary);
  const ScopedVariable temporary_files("TMPDIR", temporary.c_str());
  for (int scale = 1; scale <= 2; ++scale) add_variant("NVRTC", project.settings("sm_90", scale));
  // A header heavy enough to be parsed once, so that forks of a worker compile.
  forked.files.write("include/step.h", "#pragma once\n#include <cuda_fp16.h>\n" + Project::step_header(1));
  add_variant("forked workers", forked.settings("sm_90"));
  linked.files.write("step.cu", "__device__ int step = 1;");
  linked.files.write("include/step.h", "extern __device__ int step;");
  linked.write_defaults(R"("link": ["step.cu"],)");
  add_variant("a link", linked.settings("sm_90"));
  add_variant("the CPU", project.settings("cpu"));
  project.write_defaults(R"("compiler": "full",)");
  add_variant("nvcc", project.settings("sm_90"));
  fs::create_directory(folder);
  std::map<std::string, std::pair<int, int>> struck_of_run;
  for (std::size_t round = 0; round < rounds && !HasFailure(); ++round) {
    std::seed_seq seeds{seed, round};
    random.seed(seeds);
    variant = &variants[below(variants.size())];
    options = {.jobs = static_cast<int>(1 + below(2)), .cache = {.directory = folder}};
    const auto& [name, fault] = faults[round < faults.size() ? round : below(faults.size())];
    SCOPED_TRACE(::testing::Message() << "seed " << seed << ", round " << round << ": " << name << " on "
                                      << variant->name);
    struck_of_run[name].first += fault() ? 1 : 0;
    ++struck_of_run[name].second;
    EXPECT_TRUE(eventually([] { return ::waitpid(-1, nullptr, WNOHANG) < 0; })) << "a process is left";
    for (const fs::directory_entry& left : fs::recursive_directory_iterator(temporary))
      ADD_FAILURE() << left << " is left";
  }
  while (signal_a_child(::getpid(), SIGKILL)) ::waitpid(-1, nullptr, 0);
  for (const auto& [name, counts] : struck_of_run) {
    std::cout << name << ": " << counts.second << " rounds, struck in " << counts.first << '\n';
    EXPECT_TRUE(counts.second < 10 || counts.first > counts.second / 2) << name << " mostly came too late";
  }
}

} // namespace
} // namespace kiln::testing
