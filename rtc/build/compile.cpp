#include "rtc/build/build.hpp"
#include "src/support/access.hpp"
#include "src/support/forks.hpp"

#include <kiln/compile.hpp>

#include <future>

namespace kiln {

/// A build on a thread of its own.
struct detail::RunningBuild {
  RunningBuild(std::shared_ptr<Scheduler> shared, rtc::Request request)
      : scheduler(std::move(shared)), build(*scheduler) {
    std::packaged_task<BuildResult()> task([this, asked = std::move(request)] { return build.run(asked); });
    result = task.get_future().share();
    try {
      thread = std::jthread([this, run = std::move(task)]() mutable {
        run();
        if (!dropped) return;
        thread.detach();
        const std::unique_ptr<RunningBuild> last = std::move(dropped);
      });
    } catch (const std::system_error& error) {
      throw UnavailableError("cannot start a thread to compile with: " + errno_text(error.code().value()));
    }
  }
  RunningBuild(const RunningBuild&) = delete;
  RunningBuild& operator=(const RunningBuild&) = delete;
  ~RunningBuild() { build.cancel(); }

  [[nodiscard]] bool runs_this_thread() const { return thread.get_id() == std::this_thread::get_id(); }

  std::shared_ptr<Scheduler> scheduler;
  Build build;
  std::shared_future<BuildResult> result;
  std::unique_ptr<RunningBuild> dropped; ///< Itself, once one of its own callbacks has let go of it.
  Maker maker;
  std::jthread thread;
};

namespace {

detail::RunningBuild& own(const std::unique_ptr<detail::RunningBuild>& running) {
  if (!running->maker.is_this_process() &&
      running->result.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    throw CancelledError("this compile was still running when the process forked, and goes on in the parent alone");
  return *running;
}

const detail::BuildResult& result_of(const std::unique_ptr<detail::RunningBuild>& running) {
  if (running->maker.is_this_process() && running->runs_this_thread())
    throw InputError("a callback cannot wait for the compile that calls it");
  return std::shared_future(own(running).result).get();
}

/// In a forked child, one that serves a single compile.
std::shared_ptr<detail::Scheduler> own(const std::shared_ptr<detail::Scheduler>& scheduler) {
  return scheduler->maker().is_this_process() ? scheduler : detail::Scheduler::shared(scheduler->options());
}

} // namespace

Compilation::Compilation(std::unique_ptr<detail::RunningBuild> impl) : impl_(std::move(impl)) {}
Compilation::Compilation(Compilation&&) noexcept = default;

Compilation& Compilation::operator=(Compilation&& other) noexcept {
  const Compilation old(std::exchange(impl_, std::move(other.impl_)));
  return *this;
}

Compilation::~Compilation() {
  if (impl_ && !impl_->maker.is_this_process()) std::ignore = impl_.release();
  if (!impl_ || !impl_->runs_this_thread()) return;
  detail::RunningBuild& running = *impl_;
  running.build.cancel();
  running.dropped = std::move(impl_);
}

Image Compilation::get() const { return result_of(impl_).whole(); }

Image Compilation::partial() const { return result_of(impl_).image; }

bool Compilation::wait_for(std::chrono::milliseconds time) const {
  constexpr std::chrono::milliseconds longest = std::chrono::years(10); // More would overflow the clock.
  return std::shared_future(own(impl_).result).wait_for(std::min(time, longest)) == std::future_status::ready;
}

CompileProgress Compilation::progress() const { return own(impl_).build.progress(); }

void Compilation::cancel() noexcept { impl_->build.cancel(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is public.
Compiler::Compiler(CompileOptions options) : impl_(detail::Scheduler::shared(options)) { impl_->set_kept(true); }

Compilation Compiler::start(const Settings& settings, std::vector<std::string> kernels) const {
  return Compilation(std::make_unique<detail::RunningBuild>(own(impl_), rtc::Request{settings, std::move(kernels)}));
}

Image Compiler::compile(const Settings& settings, std::vector<std::string> kernels) const {
  return detail::Build(*own(impl_)).run({settings, std::move(kernels)}).whole();
}

Image compile(const Settings& settings, const CompileOptions& options) {
  detail::Scheduler scheduler(options);
  return detail::Build(scheduler).run({settings}).whole();
}

Compilation compile_async(const Settings& settings, const CompileOptions& options) {
  const Compiler compiler(options);
  detail::Access::shared(compiler)->set_kept(false);
  return compiler.start(settings);
}

namespace {

CompilerStatus status_of(Backend backend, params::CompilerKind kind, const CompileOptions& options) {
  CompilerStatus status{.backend = backend};
  try {
    rtc::Call call = rtc::NameRequest{{rtc::find_toolchain(backend, kind)}};
    status.path = rtc::codegen_of(call).toolchain.path;
    rtc::ForkServers none;
    const auto start = std::chrono::steady_clock::now();
    const rtc::Reply reply = rtc::Worker(options, none).run(call, [&] {
      return std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start) >
             options.time_limit;
    });
    status.available = std::holds_alternative<std::string>(reply);
    if (status.available)
      status.name = std::get<std::string>(reply);
    else
      status.reason = std::get<rtc::Failure>(reply).log;
  } catch (const UnavailableError& error) {
    status.reason = error.diagnostic().message;
  }
  return status;
}

} // namespace

CompilerStatus find_compiler(Backend backend, const CompileOptions& options) {
  return status_of(backend, params::CompilerKind::rtc, options);
}

CompilerStatus find_full_compiler(Backend backend, const CompileOptions& options) {
  return status_of(backend, params::CompilerKind::full, options);
}

} // namespace kiln
