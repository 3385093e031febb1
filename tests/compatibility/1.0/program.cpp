// An application written against kiln 1.0. It uses every public name, on the CPU back end.
//
//   program FOLDER                          checks them; FOLDER holds a copy of app/, and is written to
//   program tune DEFAULTS [OVERRIDES...]    tunes a program's kernel `work`, for `kiln tune`

// Later checks cannot ask for edits here.
// NOLINTBEGIN
#include <app/program.hpp>
#include <kiln/buffer.hpp>
#include <kiln/bundle.hpp>
#include <kiln/compile.hpp>
#include <kiln/error.hpp>
#include <kiln/grid.hpp>
#include <kiln/image.hpp>
#include <kiln/kernel.hpp>
#include <kiln/kiln.hpp>
#include <kiln/module.hpp>
#include <kiln/options.hpp>
#include <kiln/program.hpp>
#include <kiln/runtime.hpp>
#include <kiln/selftest.hpp>
#include <kiln/settings.hpp>
#include <kiln/stream.hpp>
#include <kiln/target.hpp>
#include <kiln/tune.hpp>
#include <kiln/value.hpp>
#include <kiln/version.hpp>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

int failures = 0;

void check(bool holds, int line, const char* text) {
  if (holds) return;
  std::cerr << "program.cpp:" << line << ": not true: " << text << '\n';
  ++failures;
}
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), __LINE__, #__VA_ARGS__)

template <class E, class Action> bool throws(Action action) {
  try {
    (void)action();
  } catch (const E&) {
    return true;
  }
  return false;
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

void errors() {
  const kiln::Location where{.file = "a.json", .line = 2, .column = 3};
  CHECK(where.text() == "a.json:2:3" && where != kiln::Location{});
  const kiln::Note note{.where = where, .message = "here"};
  const kiln::Diagnostic diagnostic{.level = kiln::Level::warning, .where = where, .message = "odd", .key = "gain",
                                    .kernels = {"work"}, .notes = {note}, .log = ""};
  CHECK(diagnostic.text().starts_with("a.json:2:3: warning: odd") && diagnostic.notes[0] == note);
  CHECK(kiln::Level::notice < kiln::Level::error);
  const kiln::Error error(std::vector{diagnostic, diagnostic});
  CHECK(error.diagnostics().size() == 2 && error.diagnostic().key == "gain" && has(error.what(), "odd"));
  CHECK(kiln::exit_code(kiln::InputError(diagnostic)) == 2 && kiln::exit_code(kiln::UnavailableError("")) == 3);
  CHECK(kiln::exit_code(kiln::CompileError("")) == 1 && kiln::exit_code(kiln::DeviceError("")) == 1);
  CHECK(kiln::exit_code(kiln::CancelledError("")) == 1 && kiln::exit_code(std::runtime_error("")) == 1);
  CHECK(kiln::version() == std::to_string(KILN_VERSION_MAJOR) + "." + std::to_string(KILN_VERSION_MINOR) + "." +
                               std::to_string(KILN_VERSION_PATCH));
}

void targets_and_values() {
  const kiln::Target target = kiln::Target("GFX90A:xnack-").with_device_name("MI210");
  CHECK(target.name() == "gfx90a:xnack-" && target.architecture() == "gfx90a" && target.device_name() == "MI210");
  CHECK(target.backend() == kiln::Backend::hip && target.warp_size() == 64 && target != kiln::Target("gfx90a"));
  CHECK(kiln::name_of(kiln::Backend::cuda) == "cuda" && kiln::name_of(kiln::Backend::cpu) == "cpu");

  const kiln::Value::Data data = kiln::Value(3).data();
  CHECK(std::get<int>(data) == 3 && kiln::Value(3LL).as<unsigned>() == 3 && kiln::Value(3ULL).as<long long>() == 3);
  CHECK(kiln::Value() == kiln::Value(false) && kiln::Value(2.0F).text() == "2.0" && kiln::Value(1) != kiln::Value(1.0));
  CHECK(kiln::Value(std::string_view("a")) == kiln::Value("a") && kiln::Value("a").as<std::string>() == "a");
  CHECK(kiln::Value(std::vector{1, 2}).text() == "[1, 2]");
  CHECK(throws<kiln::InputError>([] { return kiln::Value(0.5).as<int>(); }));
}

void settings(const std::filesystem::path& folder) {
  const kiln::Program program = kiln::Program::from_file(folder / "app.json");
  CHECK(program.name() == "app" && program.kernels() == Strings{"work"});
  CHECK(program.selftest_targets() == std::vector{kiln::Target("cpu")});

  kiln::Settings settings(program, kiln::Target("cpu"));
  settings.apply_file(folder / "site.json").apply_text(R"({"targets": {"hip": {"work.items": "threads / 16"}}})", "text");
  settings.apply_text("{}").set("work.threads", 128).apply_assignment("choice=1").check();
  CHECK(settings.value<float>("gain") == 3 && settings.value("choice") == kiln::Value(1) && settings.notices().empty());
  CHECK(settings.program().name() == "app" && settings.target().name() == "cpu");

  const kiln::Parameter gain = settings.parameter("gain");
  CHECK(gain.name == "gain" && gain.kernel.empty() && gain.type == "float" && gain.doc == "The factor.");
  CHECK(gain.value == kiln::Value(3.0F) && gain.min == kiln::Value(0.0F) && !gain.max && gain.step == 0);
  CHECK(!gain.tune && !gain.fixed && gain.values.empty() && has(gain.origin.text(), "site.json:1"));
  const kiln::Origin origin = settings.for_target(kiln::Target("gfx90a")).parameter("work.items").origin;
  CHECK(origin.where.file == "text" && origin.selector == "hip" && origin.expression == "threads / 16");
  CHECK(settings.parameter("choice").origin.layer == "--set");
  CHECK(std::ranges::count(settings.parameters(), "work.items", &kiln::Parameter::name) == 1);
  CHECK(throws<kiln::InputError>([&] { return settings.set("choice", 2); }));
}

kiln::Image compiling(const std::filesystem::path& folder, const kiln::Settings& settings) {
  kiln::CompileProgress last{.total = 0, .done = 0, .cached = 0};
  const kiln::NoticeHandler ignore = [](const kiln::Diagnostic&) {};
  const kiln::CacheOptions cache{.enabled = true, .directory = folder / "cache", .site_directories = {folder / "site"},
                                 .max_bytes = 1U << 30U, .explain_misses = true};
  const kiln::CompileOptions options{.jobs = 1, .time_limit = 10min, .worker = "", .in_process = false,
                                     .assembly = false, .cache = cache, .bundles = {}, .on_notice = ignore,
                                     .on_progress = [&](const kiln::CompileProgress& now) { last = now; }};
  const kiln::Compiler compiler(options);
  kiln::Compilation running = compiler.start(settings, {"work"});
  const kiln::Image image = running.get();
  CHECK(running.wait_for(0ms) && running.progress().done == 1 && running.partial().kernels().size() == 1);
  running.cancel();
  CHECK(last.total == 1 && last.done == 1 && last.cached == 0);
  CHECK(compiler.compile(settings, {"work"}).kernel("work").cached);
  running = kiln::compile_async(settings, options);
  CHECK(kiln::Compilation(std::move(running)).get().kernel("work").cached);

  const kiln::CompiledKernel& kernel = image.kernel("work");
  CHECK(kernel.name == "work" && kernel.signature == "void(int*)" && !kernel.cached && image.warnings().empty());
  const kiln::Resources& used = kernel.resources;
  CHECK(used.max_threads == 64 && used.warp_size == 32 && used.min_blocks == 0 && used.waves_per_simd == 0);
  CHECK(used.registers + used.scalar_registers + used.spill_bytes + used.stack_bytes + used.shared_bytes == 0);
  const kiln::Binary binary = image.binaries().at(kernel.binary);
  CHECK(binary.name.ends_with(".so") && has(binary.code, binary.digest) && binary.assembly.empty());
  CHECK(image.settings().value<float>("gain") == 2.5F);

  const kiln::CompilerStatus status = kiln::find_compiler(kiln::Backend::cpu, options);
  CHECK(status.backend == kiln::Backend::cpu && status.available && status.reason.empty());
  CHECK(status.name == image.compiler() && std::filesystem::exists(status.path));

  const std::array images{image};
  kiln::write_bundle(folder / "app.bundle", images);
  CHECK(kiln::pack_bundle(images).size() == std::filesystem::file_size(folder / "app.bundle"));
  const kiln::CompileOptions bare{.worker = folder / "none", .cache = {.enabled = false}, .bundles = {folder / "app.bundle"}};
  CHECK(kiln::compile(settings, bare).binaries().at(0).code == binary.code);
  CHECK(kiln::compile(kiln::Settings(settings).set("gain", 3), bare).kernel("work").cached); // The embedded bundle.

  std::ofstream(folder / "broken.cu") << "#error broken\n";
  const auto broken = kiln::Program::from_text(R"({"name": "b", "kernels": {"k": {"source": "broken.cu"}}})", folder / "b.json");
  CHECK(throws<kiln::CompileError>([&] { return kiln::Compiler().compile({broken, settings.target()}); }));
  return image;
}

void devices() {
  const kiln::DeviceList list = kiln::find_devices(kiln::Backend::cpu);
  CHECK(list.devices.size() == 1 && list.reason.empty());
  const kiln::Device device = kiln::Device::for_target("cpu:warp64");
  const kiln::DeviceInfo& info = device.info();
  CHECK(info.name == list.devices[0].name && info.target.starts_with("cpu") && info.driver == list.devices[0].driver);
  CHECK(info.index == 0 && info.warp_size == 64 && info.multiprocessors > 0 && info.max_shared_bytes >= 49152);
  CHECK(info.cache_bytes < info.memory_bytes && info.peak_bytes_per_second >= 0 && device.free_bytes() > 0);
  CHECK(device.target() == kiln::Device::cpu(64).target());
  CHECK(throws<kiln::UnavailableError>([] { return kiln::Device::gpu(1000); }));
  CHECK(throws<kiln::UnavailableError>([] { return kiln::Device::current(); }));

  const std::shared_ptr<void> a = device.allocate(4);
  const std::shared_ptr<void> b = device.allocate(4);
  std::string text = "kiln";
  device.upload(a.get(), text.data(), 4);
  device.copy(b.get(), a.get(), 4);
  device.fill_bytes(b.get(), 'm', 1);
  device.synchronize();
  device.download(text.data(), b.get(), 4);
  CHECK(text == "miln");

  CHECK(kiln::StreamRef().native() == nullptr && kiln::StreamRef(nullptr).belongs_to(kiln::Backend::hip));
  CHECK(!kiln::StreamRef(reinterpret_cast<CUstream_st*>(text.data())).belongs_to(kiln::Backend::hip));
  CHECK(kiln::StreamRef(reinterpret_cast<ihipStream_t*>(text.data())).belongs_to(kiln::Backend::hip));
}

void launching(const kiln::Device& device, const kiln::Image& image) {
  const kiln::Module module = device.load(image);
  CHECK(module.image().compiler() == image.compiler() && module.settings().value<int>("work.items") == 4);
  const kiln::Stream stream = device.stream();
  CHECK(stream.native() == kiln::StreamRef(stream).native());
  int offset = 7;
  module.write_bytes("app::offset", &offset, sizeof offset, stream);
  CHECK(module.read<int>("offset", stream) == 7);
  module.write("work:offset", 100, stream);
  module.read_bytes("offset", &offset, sizeof offset);
  CHECK(offset == 100);

  const kiln::Kernel<void(int*)> work = module.kernel<void(int*)>("work");
  const kiln::KernelBase base = module.inspect("work");
  CHECK(base.name() == "work" && work.value<int>("items") == 4 && work.value("gain") == kiln::Value(2.5F));
  CHECK(base.resources().max_threads == 64 && base.resident_blocks() >= 1);
  CHECK(base.blocks(kiln::cover(129, 2, 3)) == std::array<std::int64_t, 3>{3, 2, 3});
  const kiln::Grid grid = kiln::blocks(2, 1, 1).with_shared_bytes(1024);
  CHECK(grid.kind == kiln::Grid::Kind::blocks && grid.extent[0] == 2 && grid.shared_bytes == 1024U);
  CHECK(kiln::automatic().kind == kiln::Grid::Kind::automatic && kiln::cover(1).kind == kiln::Grid::Kind::cover);
  CHECK(throws<kiln::InputError>([&] { return module.kernel<void(float*)>("work"); }));

  kiln::Buffer out(device, std::vector<int>(4, 9));
  const kiln::Event start = device.event();
  const kiln::Event stop = device.event();
  start.record(stream);
  work.launch(grid, stream, out);
  stop.record(stream);
  stop.make_wait({});
  stop.synchronize();
  stream.synchronize();
  CHECK(stop.milliseconds_since(start) >= 0 && out.download(stream) == std::vector{42, 0, 110, 9});
  out.fill_bytes(0, stream);
  out.upload(std::array{5}, stream);
  CHECK(out.size() == 4 && out.data() == static_cast<int*>(out) && out.download() == std::vector{5, 0, 0, 0});
}

/// `work` is right if it sets out[0] to 42, and takes as many milliseconds as it puts in out[1].
kiln::TuneResult tune_work(const kiln::Device& device, const kiln::Settings& settings, const kiln::TuneOptions& options) {
  kiln::Buffer<int> out(device, 4);
  const kiln::TuneStep step{.run =
                                [&](const kiln::Module& module) {
                                  module.kernel<void(int*)>("work").launch(kiln::blocks(1), {}, out);
                                  std::this_thread::sleep_for(std::chrono::milliseconds(out.download()[1]));
                                },
                            .reset = [&](const kiln::Module&) { out.fill_bytes(0); },
                            .check = [&](const kiln::Module&) { return out.download()[0] == 42; }};
  return kiln::tune(device, settings, step, options);
}

void tuning(const std::filesystem::path& folder, const kiln::Device& device, const kiln::Settings& settings) {
  kiln::TuneProgress last{.evaluations = 0, .failures = 0, .fraction = 0, .current_milliseconds = 0, .best_milliseconds = 0};
  std::FILE* log = std::fopen((folder / "progress.txt").c_str(), "w");
  const auto print = kiln::progress_printer(log);
  const kiln::TuneResult result = tune_work(
      device, settings,
      {.kernels = {"work"}, .parameters = {"choice"}, .host_parameters = {"gain"}, .evaluations = 2, .time = 10min,
       .strategy = kiln::TuneStrategy::random, .seed = 1, .min_gain = 0.1, .output = folder / "tuned.json",
       .selector = "cpu", .report = folder / "tuning.html", .journal = folder / "journal", .stream = {},
       .compile = {.cache = {.directory = folder / "cache"}},
       .on_progress = [&](const kiln::TuneProgress& now) { print(last = now); }});
  std::fclose(log);
  CHECK(last.evaluations == 2 && last.failures == 1 && last.fraction == 1 && last.best_milliseconds == last.current_milliseconds);
  CHECK(std::filesystem::file_size(folder / "progress.txt") > 0 && std::filesystem::exists(folder / "tuning.html"));
  CHECK(!result.improved && result.output.empty() && result.best.at("choice") == result.settings.value("choice"));
  CHECK(result.gain() == 1 && result.best_milliseconds == result.current_milliseconds && !result.text().empty());
  const kiln::TuneTrial& wrong = result.trials.at(1);
  CHECK(wrong.values.at("choice") == kiln::Value(1) && wrong.outcome == kiln::TuneOutcome::wrong_output);
  CHECK(!wrong.milliseconds && !wrong.message.empty() && kiln::TuneOptions{}.strategy == kiln::TuneStrategy::model);

  using enum kiln::TuneOutcome;
  std::string names;
  for (const kiln::TuneOutcome outcome : {timed, abandoned, duplicate, compile_failed, launch_failed, wrong_output, crashed, hung})
    names += std::string(kiln::name_of(outcome)) + " ";
  CHECK(names == "timed abandoned duplicate compile_failed launch_failed wrong_output crashed hung ");
}

void self_testing(const std::filesystem::path& folder) {
  namespace selftest = kiln::selftest;
  std::size_t steps = 0;
  const selftest::Options options{
      .targets = {kiln::Target("cpu")}, .configure = [](kiln::Settings& s) { s.set("work.threads", 128); },
      .probe = true, .sweep = false, .combinations = 0, .seed = 2, .baseline = folder / "baseline.json", .strict = true,
      .compile = {}, .on_step = [&](const selftest::Step& step) {
        steps += step.stage == "compile" && step.target == "cpu" && step.done <= step.total;
      }};
  const selftest::Report report = selftest::run(app::program(), options);
  CHECK(report.ok() && report.exit_code() == 0 && report.program == "app" && report.file.ends_with("app.json"));
  CHECK(steps > 0 && report.baseline == options.baseline);
  const selftest::TargetResult& target = report.targets.at(0);
  CHECK(target.name == "cpu" && target.warp_size == 32 && !target.compiler.empty() && !target.device.empty());
  const selftest::SweepResult sweep = target.sweep.value_or(selftest::SweepResult{.built = 0, .failed = 0, .skipped = 0});
  CHECK(target.values_probed > 0 && sweep.built == 0);
  const selftest::KernelResult& row = target.kernels.at(0);
  CHECK(row.name == "work" && row.status == selftest::Status::built && row.threads == 128 && row.min_blocks == 0);
  CHECK(row.dynamic_shared_bytes == 512 && row.resources.max_threads == 128 && row.limited_by.empty());
  CHECK(row.resident_blocks == 0 && row.occupancy == 0 && selftest::Status::failed != selftest::Status::skipped);
  CHECK(std::ranges::any_of(report.changes, [](const selftest::Change& change) {
    return change.target == "cpu" && change.kernel == "work" && change.figure == "threads" &&
           change.before.as<int>() == 64 && change.after.as<int>() == 128 && !change.worse;
  }));

  const selftest::Report ptx = selftest::check_ptx({folder / "wide.ptx"}, {.strict = true});
  CHECK(ptx.exit_code() == 1 && ptx.targets.at(0).kernels.at(0).status == selftest::Status::scanned);
  CHECK(ptx.targets.at(0).kernels.at(0).fp64_instructions == 1);
  const selftest::Finding& finding = ptx.findings.at(0);
  CHECK(finding.rule == "fp64" && finding.level == kiln::Level::error && finding.where.line == 3 && finding != selftest::Finding{});
  CHECK(has(finding.message, "add.f64") && finding.notes.empty() && finding.log.empty());
  CHECK(finding.targets == Strings{"sm_90"} && finding.kernels == Strings{"wide"});
  CHECK(finding.instructions.at(0) == selftest::Instructions{.target = "sm_90", .kernel = "wide", .opcode = "add.f64", .count = 1});

  using enum selftest::Format;
  CHECK(selftest::render(ptx) == render(ptx, text) && has(render(ptx, text), "[fp64]"));
  CHECK(has(render(ptx, json), "\"findings\"") && render(ptx, github).starts_with("::error "));
  CHECK(has(render(ptx, junit), "<failure") && has(render(ptx, sarif), "\"ruleId\"") && has(render(ptx, html), "<table"));
}

} // namespace

int main(int argc, char** argv) try {
  const Strings arguments(argv + 1, argv + argc);
  const kiln::Device device = kiln::Device::cpu();
  if (arguments.at(0) == "tune") {
    kiln::Settings given(kiln::Program::from_file(arguments.at(1)), device.target());
    for (const std::string& file : std::span(arguments).subspan(2)) given.apply_file(file);
    std::cout << tune_work(device, given, {.strategy = kiln::TuneStrategy::exhaustive}).text() << '\n';
    return 0;
  }
  const std::filesystem::path folder = arguments[0];
  const kiln::Settings defaults(app::program(), device.target());
  errors();
  targets_and_values();
  settings(folder);
  devices();
  launching(device, compiling(folder, defaults));
  tuning(folder, device, defaults);
  self_testing(folder);
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return kiln::exit_code(error);
}
// NOLINTEND
