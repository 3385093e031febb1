// Compiles, loads, launches and tunes, and writes down every byte that came of it.
#include <kiln/kiln.hpp>
#include <kiln/tune.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cfenv>

namespace {

using namespace kiln;

constexpr const char* defaults = R"({"name": "t",
  "constants": {"gain": 0.1, "tiny": 1e-40, "third": {"type": "double", "default": 0.3333333333333333},
                "cut": {"type": "float", "default": 1.5, "min": 0, "max": 2},
                "steps": {"default": 1, "min": 1, "max": 8, "tune": true}},
  "kernels": {"k": {"source": "k.cu", "threads": 32},
              "full": {"source": "k.cu", "entry": "k", "threads": 32, "compiler": "full", "backends": "cuda"}}})";

constexpr const char* source = R"(#include <t/params.hpp>
using t::params::gain, t::params::cut, t::params::third, t::params::steps, t::params::tiny;
__global__ void k(float* out) { out[blockIdx.x * 32 + threadIdx.x] = gain * cut * third * steps * threadIdx.x + tiny; })";

Settings settings_for(const Target& target, const std::string& text = source) {
  Settings settings(Program::from_memory(defaults, {{"k.cu", text}}, "/p.json"), target);
  return settings.set("cut", 0.7);
}

std::string hash_of(std::string_view bytes) { return std::to_string(std::hash<std::string_view>()(bytes)); }

template <class Action> std::string outcome_of(const Action& action) try {
  (void)action();
  return "no error";
} catch (const Error& error) {
  return error.what();
}

std::string bytes_of(const Image& image) {
  std::string text;
  for (const auto& binary : image.binaries()) text += " " + hash_of(binary.code);
  return text;
}

std::string launch(const Device& device, const Module& module) {
  const Buffer<float> out(device, 8 * 32);
  module.kernel<void(float*)>("k").launch(blocks(8), {}, out);
  const std::vector<float> values = out.download();
  return hash_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
}

std::string tuned(const Device& device) {
  const int rounding = std::fegetround();
  const TuneResult result =
      tune(device, settings_for(device.target()),
           {.run = [&](const Module& module) { (void)launch(device, module); },
            .check = [&](const Module&) { return std::fegetround() == rounding; },
            .figure = [](const Module& module, double) { return 10 - module.settings().value<int>("steps"); }},
           {.evaluations = 8});
  return result.text();
}

/// What a framework keeps over a fork.
struct Kept {
  Device device = Device::cpu();
  Compiler compiler{{.cache = {.enabled = false}}};
  Module module = device.load(compiler.compile(settings_for(device.target())));
};

std::string use(const Kept& kept, bool with_cuda) {
  std::string text = "\ncpu" + bytes_of(kept.module.image()) + " " + launch(kept.device, kept.module);
  if (with_cuda) text += "\nsm_90" + bytes_of(kept.compiler.compile(settings_for(Target("sm_90"))));
  return text;
}

/// The child drops all, perhaps after using it, while a compile of the parent's runs.
bool survives_a_fork(std::optional<Kept>& kept, bool with_cuda, const std::string& expected, bool uses) {
  std::optional<Compilation> running = kept->compiler.start(settings_for(kept->device.target()));
  const pid_t child = ::fork();
  if (child == 0) {
    (void)outcome_of([&] { return running->get(); });
    const bool is_right = !uses || use(*kept, with_cuda) == expected;
    running.reset();
    kept.reset();
    ::_exit(is_right ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0 && bytes_of(running->get()) == bytes_of(kept->module.image());
}

bool compiles_in_a_callback() {
  const Settings settings = settings_for(Target("cpu"));
  int depth = 0;
  std::size_t nested = 0;
  const Compiler* self = nullptr;
  const Compiler compiler({.jobs = 1, .cache = {.enabled = false}, .on_progress = [&](const CompileProgress& now) {
                             if (now.done != 0 && depth++ == 0)
                               nested = self->compile(settings).kernels().size() +
                                        self->start(settings).get().kernels().size();
                           }});
  self = &compiler;
  (void)compiler.compile(settings);
  return nested == 2;
}

std::string work(std::string_view condition, bool with_cuda) {
  std::optional<Kept> kept(std::in_place);
  std::string text = use(*kept, with_cuda);
  if (condition == "forks")
    for (const bool uses : {false, true})
      if (!survives_a_fork(kept, with_cuda, text, uses)) text += "\na fork went wrong";
  if (condition == "ignored_sigchld" &&
      bytes_of(compile(kept->module.settings(), {.in_process = true, .cache = {.enabled = false}})) !=
          bytes_of(kept->module.image()))
    text += "\na compile in the process went wrong";
  if (condition == "callbacks" && !compiles_in_a_callback()) text += "\na callback did not compile";

  Settings settings = settings_for(Target("cpu"));
  text += "\n" + outcome_of([&] { return settings.set("gain", 1e300); });
  text += "\n" + outcome_of([&] { settings.apply_assignment("cut=nan").check(); });
  text += "\n" + settings.value("tiny").text() + " " +
          std::to_string(std::bit_cast<unsigned>(settings.value<float>("gain")));
  text += "\n" +
          outcome_of([&] { return compile(settings_for(Target("cpu"), "#include <none.h>"), {.in_process = true}); });
  return text + "\n" + tuned(kept->device);
}

} // namespace

extern "C" void host_work(const char* condition, bool with_cuda, std::string* report) try {
  *report = work(condition, with_cuda);
} catch (const std::exception& error) {
  *report = std::string("it threw: ") + error.what();
}

extern "C" void gpu_work(std::string* report) try {
  if (find_devices(Backend::cuda).devices.empty()) return;
  const Device gpu = Device::gpu();
  *report += "\ngpu " + launch(gpu, gpu.compile_and_load(settings_for(gpu.target())));
} catch (const std::exception& error) {
  *report += std::string("\nit threw: ") + error.what();
}
