// host_app PLUGIN REPORT CONDITION [cuda]: has the plug-in work under one condition.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <thread>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace {

namespace fs = std::filesystem;

void round_down() {
  std::fesetround(FE_DOWNWARD);
#ifdef __SSE__
  _mm_setcsr(_mm_getcsr() | 0x8040U); // Denormals count as zero, as after loading a library built with -ffast-math.
#endif
}

void start_timer() {
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int) {};
  ::sigaction(SIGALRM, &interrupt, nullptr);
  const itimerval often{{0, 1000}, {0, 1000}};
  ::setitimer(ITIMER_REAL, &often, nullptr);
}

void block_signals() {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

void move_on() {
  fs::remove("current");
  fs::create_directory_symlink("nowhere", "current");
  fs::current_path("/");
}

void on_a_small_stack(std::function<void()> work) {
  pthread_attr_t small;
  ::pthread_attr_init(&small);
  ::pthread_attr_setstacksize(&small, 128 << 10);
  pthread_t thread{};
  const auto call = [](void* function) -> void* { return (*static_cast<std::function<void()>*>(function))(), nullptr; };
  if (::pthread_create(&thread, &small, call, &work) == 0) ::pthread_join(thread, nullptr);
}

/// Whether they stayed closed.
bool with_closed_streams(const std::function<void()>& work) {
  for (const int fd : {0, 1, 2}) ::close(fd);
  std::atomic<bool> arrived = false;
  const std::jthread printer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ::usleep(200))
      for (const int fd : {1, 2})
        if (::write(fd, "noise\n", 6) >= 0) arrived = true;
  });
  work();
  return !arrived;
}

} // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> preparations{
      {"decimal_comma", [] { std::locale::global(std::locale("de_DE.UTF-8")); }},
      {"rounding", round_down},
      {"traps", [] { ::feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW); }},
      {"ignored_sigchld", [] { (void)std::signal(SIGCHLD, SIG_IGN); }},
      {"blocked_signals", block_signals},
      {"timer", start_timer},
      {"moved", move_on},
      {"no_home_or_path",
       [] { ::unsetenv("HOME"), ::unsetenv("PATH"), ::unsetenv("KILN_CACHE_DIR"), ::unsetenv("XDG_CACHE_HOME"); }}};
  const std::string condition = argv[3];
  std::string report;
  for (int round = 0; round < (condition == "unloaded" ? 2 : 1); ++round) {
    void* plugin = ::dlopen(argv[1], RTLD_NOW);
    if (plugin == nullptr) return std::fputs(::dlerror(), stderr), 1;
    if (preparations.contains(condition)) preparations.at(condition)();
    const auto host_work = reinterpret_cast<void (*)(const char*, bool, std::string*)>(::dlsym(plugin, "host_work"));
    const auto work = [&] { host_work(argv[3], argc > 4, &report); };
    const auto gpu_work = reinterpret_cast<void (*)(std::string*)>(::dlsym(plugin, "gpu_work"));
    const auto all = [&] {
      // NVIDIA's driver takes the numbers of closed streams for its own files, so nothing is printed while it runs.
      if (condition != "closed_streams")
        work();
      else if (!with_closed_streams(work))
        report += "\na print went somewhere";
      gpu_work(&report);
    };
    if (condition == "small_stack")
      on_a_small_stack(all);
    else
      all();
    if (condition == "unloaded") ::dlclose(plugin);
  }
  std::ofstream(argv[2]) << report;
}
