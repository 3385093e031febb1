#include "rtc/compile/build.hpp"

#include "rtc/backend/cores.hpp"
#include "rtc/compile/explain.hpp"
#include "rtc/compile/ingredients.hpp"
#include "rtc/compile/job_text.hpp"
#include "rtc/compile/source_checks.hpp"
#include "rtc/compile/staleness.hpp"
#include "rtc/signature/probe.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <future>

namespace kiln::detail {
namespace {

/// Reading, checking and unpacking entries is half of what a warm start adds to the driver's time.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t most_threads = 6;
  constexpr std::size_t fewest_for_a_thread = 8;
  std::atomic<std::size_t> next = 0;
  const auto take_all = [&] {
    for (std::size_t at = next++; at < count; at = next++) work(at);
  };
  std::size_t threads = std::min(most_threads, count / fewest_for_a_thread);
  if (threads > 1) threads = std::min(threads, static_cast<std::size_t>(rtc::usable_cores()));
  std::vector<std::future<void>> helpers;
  // With the default policy, a thread that cannot be started is no error.
  while (helpers.size() + 1 < threads) helpers.push_back(std::async(take_all));
  take_all();
  for (std::future<void>& helper : helpers) helper.get();
}

std::vector<std::string> signatures_in(const rtc::Output& output) {
  std::vector<std::string> signatures;
  signatures.reserve(output.kernels.size());
  for (const rtc::OutputKernel& kernel : output.kernels) signatures.push_back(rtc::signature_text(kernel.probe_symbol));
  return signatures;
}

void add_part(ImageData& image, rtc::Unit& unit, rtc::Output output, std::vector<std::string> signatures, bool cached) {
  if (signatures.empty()) signatures = signatures_in(output);
  for (std::size_t at = 0; at < unit.kernels.size(); ++at)
    image.kernels.push_back({unit.recipe.kernels[at], std::move(signatures.at(at)), output.kernels[at].resources,
                             cached, image.parts.size()});
  image.parts.push_back({.name = unit.first().name + output.extension,
                         .source = unit.source_path,
                         .digest = unit.recipe.digest.hex(),
                         .recipe = std::move(unit.recipe),
                         .output = std::move(output),
                         .kernels = unit.kernels});
}

void sort_as_declared(ImageData& image) {
  std::map<std::size_t, CompiledKernel> by_index;
  auto kernel = image.kernels.begin();
  for (const ImageData::Part& part : image.parts)
    for (const std::size_t index : part.kernels) by_index.emplace(index, std::move(*kernel++));
  std::ranges::transform(by_index, image.kernels.begin(), [](auto& entry) { return std::move(entry.second); });
}

std::exception_ptr as_exception(std::vector<Diagnostic> errors, const Target& target) {
  // A fault of the settings is the user's input, though it took a compiler to find it.
  const bool is_input = std::ranges::all_of(errors, [](const Diagnostic& error) { return !error.key.empty(); });
  std::vector<std::string> kernels;
  for (const Diagnostic& error : errors)
    for (const std::string& kernel : error.kernels)
      if (std::ranges::count(kernels, kernel) == 0) kernels.push_back(kernel);
  errors.back().notes.push_back({.message = "not compiled for " + target.name() + ": " + abridge(kernels)});
  if (is_input && std::ranges::none_of(errors, [](const Diagnostic& error) { return error.key.ends_with(".entry"); }))
    return std::make_exception_ptr(InputError(std::move(errors)));
  return std::make_exception_ptr(CompileError(std::move(errors)));
}

} // namespace

const Image& BuildResult::whole() const {
  if (fault) std::rethrow_exception(fault);
  return image;
}

BuildResult Build::run(rtc::Request request) {
  for (const Diagnostic& notice : request.settings.notices()) scheduler_.notify(notice);
  plan_.emplace(std::move(request), scheduler_.options().assembly);
  items_.reserve(plan_->units().size());
  for (rtc::Unit& unit : plan_->units()) {
    items_.push_back({&unit});
    const std::lock_guard lock(mutex_);
    progress_.total += unit.kernels.size();
  }
  take_from_bundles();
  if (!missing().empty()) {
    find_toolchain();
    take_from_cache();
  }
  std::size_t found = 0;
  for (const Item& item : items_) found += item.output ? item.unit->kernels.size() : 0;
  advance(found, true);
  if (!missing().empty()) compile_missing();
  return assemble();
}

CompileProgress Build::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

void Build::advance(std::size_t kernels, bool cached) {
  const std::lock_guard in_order(report_mutex_);
  {
    const std::lock_guard lock(mutex_);
    progress_.done += kernels;
    progress_.cached += cached ? kernels : 0;
  }
  scheduler_.report(progress());
}

std::vector<Build::Item*> Build::missing() {
  std::vector<Item*> items;
  for (Item& item : items_)
    if (!item.output) items.push_back(&item);
  return items;
}

void Build::take_from_bundles() {
  if (scheduler_.options().assembly) return; // They hold none.
  const Program& program = plan_->settings().program();
  bundles_ = scheduler_.bundles();
  if (const std::string_view own = params::sources_of(program).bundle; !own.empty())
    bundles_.emplace_back(own, "the bundle built into " + program.name());
  for (Item& item : items_) {
    for (const rtc::Bundle& bundle : bundles_)
      if (!item.output) item.output = bundle.find(item.unit->recipe);
    item.cached = item.output.has_value();
  }
}

void Build::find_toolchain() {
  try {
    toolchain_ = rtc::find_toolchain(plan_->settings().target().backend());
  } catch (const UnavailableError& error) {
    if (bundles_.empty()) throw;
    Diagnostic diagnostic;
    for (const Item* item : missing())
      diagnostic.kernels.insert(diagnostic.kernels.end(), item->unit->recipe.kernels.begin(),
                                item->unit->recipe.kernels.end());
    diagnostic.message =
        "no bundle holds " + abridge(diagnostic.kernels) + " with these settings, and there is no compiler";
    for (const rtc::Bundle& bundle : bundles_)
      diagnostic.notes.push_back(bundle.why_not(missing().front()->unit->recipe));
    diagnostic.notes.push_back({.message = error.diagnostic().message});
    throw UnavailableError(diagnostic);
  }
}

void Build::take_from_cache() {
  const std::vector<Item*> items = missing();
  std::map<const source::BuiltinClosure*, bool> reads;
  for (Item* item : items) {
    const auto [known, is_new] = reads.try_emplace(item->unit->builtins);
    if (is_new) known->second = rtc::reads_toolkit(*item->unit->builtins, toolchain_);
    item->unit->recipe.reads_toolkit = known->second;
  }
  identity_ =
      scheduler_.cache().identify(toolchain_, std::ranges::any_of(reads, [](auto entry) { return entry.second; }));
  in_parallel(items.size(), [&](std::size_t at) {
    Item& item = *items[at];
    item.output = scheduler_.cache().find(item.unit->recipe, identity_);
    item.cached = item.output.has_value();
    if (item.cached) item.signatures = signatures_in(*item.output);
  });
  for (const Item* item : missing()) scheduler_.cache().explain_miss(item->unit->recipe, identity_);
}

void Build::compile_missing() {
  std::vector<Item*> items = missing();
  // The first source to include a file compiles all of it, so that a fault in an unused function still shows.
  std::map<const source::File*, const rtc::Unit*> first_reader;
  for (const rtc::Unit& unit : plan_->units())
    for (const source::File* file : *unit.closure) first_reader.emplace(file, &unit);
  for (Item* item : items) {
    const rtc::Reach& reach = item->reach.emplace(*item->unit);
    item->trim = !reach.unused.empty() && std::ranges::none_of(reach.trimmed_files, [&](const source::File* file) {
      return first_reader[file] == item->unit;
    });
  }
  // Longest first, so that no worker starts a long job when the others are nearly done.
  std::ranges::sort(items, std::greater{}, [](const Item* item) {
    return std::pair(!item->trim && !item->reach->unused.empty(), item->reach->bytes);
  });

  std::vector<Scheduler::Task> tasks;
  tasks.reserve(items.size());
  for (Item* item : items) tasks.emplace_back([this, item](rtc::Worker& worker) { return attempt(*item, worker); });
  unfinished_ = tasks.size();
  scheduler_.submit(this, std::move(tasks));

  constexpr std::chrono::milliseconds patience(20);
  std::unique_lock lock(mutex_);
  while (!finished_.wait_for(lock, patience, [&] { return unfinished_ == 0; }))
    if (cancelled_) unfinished_ -= scheduler_.withdraw(this);
  if (fatal_) std::rethrow_exception(fatal_);
  if (cancelled_) throw CancelledError("the compile was cancelled");
}

bool Build::attempt(Item& item, rtc::Worker& worker) {
  std::exception_ptr fatal;
  try {
    if (!cancelled_) {
      rtc::Cache& cache = scheduler_.cache();
      std::unique_ptr<rtc::Claim> claim = cache.try_claim(item.unit->recipe, identity_);
      // After the claim: its last holder may have stored the entry a moment ago.
      item.output = cache.find(item.unit->recipe, identity_);
      item.cached = item.output.has_value();
      if (!item.cached && !claim) return false;
      if (!item.cached) compile(item, worker);
      claim.reset();
      if (!cancelled_) advance(item.unit->kernels.size(), item.cached);
    }
  } catch (...) {
    fatal = std::current_exception();
    cancelled_ = true;
  }
  const std::lock_guard lock(mutex_);
  if (!fatal_) fatal_ = fatal;
  --unfinished_;
  finished_.notify_all();
  return true;
}

void Build::compile(Item& item, rtc::Worker& worker) {
  const auto run_job = [&](bool trim) {
    rtc::Job job = rtc::job_for(*item.unit, *item.reach, trim);
    job.toolchain = toolchain_;
    job.assembly = scheduler_.options().assembly;
    return worker.run(job, cancelled_);
  };
  worker.expect(toolchain_, identity_.code);
  rtc::Reply reply = run_job(item.trim);
  if (item.trim && reply.kind == rtc::Reply::Kind::done && !reply.output.ok) reply = run_job(false);
  item.reach.reset();
  if (reply.kind != rtc::Reply::Kind::done) {
    item.failure = reply.output.log;
    return;
  }
  if (toolchain_.backend == Backend::cuda) rtc::drop_constants(*item.unit, reply.output.variables);
  if (reply.output.ok) scheduler_.cache().store(item.unit->recipe, identity_, reply.output);
  item.output = std::move(reply.output);
}

BuildResult Build::assemble() {
  const source::Tree& tree = plan_->tree();
  auto image = std::make_shared<ImageData>(ImageData{plan_->settings()});
  image->parts.reserve(items_.size());
  std::vector<Diagnostic> errors;
  std::vector<Diagnostic> news;
  for (Item& item : items_) {
    rtc::Unit& unit = *item.unit;
    if (!item.output) {
      errors.push_back({.where = {tree.shown(unit.source().path)},
                        .message = "while compiling " + abridge(unit.recipe.kernels) + ", " + item.failure,
                        .kernels = unit.recipe.kernels});
      continue;
    }
    for (const Diagnostic& diagnostic : rtc::explain_output(tree, unit, *item.output)) {
      rtc::merge_diagnostics(diagnostic.level == Level::error ? errors : image->warnings, {diagnostic});
      if (diagnostic.level != Level::error && !item.cached) rtc::merge_diagnostics(news, {diagnostic});
    }
    for (const std::string& notice : item.output->notices)
      rtc::merge_diagnostics(news, {{.level = Level::notice, .message = notice, .kernels = unit.recipe.kernels}});
    if (!item.output->ok) continue;
    if (auto fault = rtc::split_state(tree, unit, *item.output))
      rtc::merge_diagnostics(errors, {std::move(*fault)});
    else
      add_part(*image, unit, std::move(*item.output), std::move(item.signatures), item.cached);
  }
  sort_as_declared(*image);

  BuildResult result{Access::make<Image>(std::move(image))};
  rtc::merge_diagnostics(news, rtc::stale_tuning(result.image));
  for (const Diagnostic& diagnostic : news) scheduler_.notify(diagnostic);
  if (!errors.empty()) result.fault = as_exception(std::move(errors), plan_->settings().target());
  return result;
}

} // namespace kiln::detail
