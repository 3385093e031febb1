#include "tools/launcher/versions.hpp"

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/recompile/host_use.hpp"
#include "rtc/recompile/recompile.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/params/kernel_key.hpp"
#include "src/support/text.hpp"

#include <kiln/options.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace kiln::launcher {
namespace {

namespace recompile = rtc::recompile;

/// With no override nothing is assembled again, so only the source can give a kernel these.
void require_second_bounds(const Settings& settings, const rtc::BuiltModule& module) {
  const bool is_amds = settings.target().backend() == Backend::hip;
  for (const params::Kernel& kernel : params::resolve(settings).kernels) {
    if (kernel.min_blocks == 0 && kernel.waves_per_simd == 0 && kernel.max_registers == 0) continue;
    for (const auto& [symbol, built] : module.kernels) {
      const std::string key = params::key_for(rtc::cuda::source_name(symbol));
      if (key != kernel.key && key != params::key_for(kernel.entry)) continue;
      // A code object only records the first bound.
      const bool lacks_blocks = is_amds ? kernel.waves_per_simd != 0 && built.threads != kernel.block_size()
                                        : kernel.min_blocks != 0 && built.min_blocks != kernel.min_blocks;
      if (!lacks_blocks && (kernel.max_registers == 0 || kernel.max_registers == built.max_registers)) continue;
      const std::string bound = kernel.key + (!lacks_blocks            ? ".max_registers"
                                              : kernel.min_blocks != 0 ? ".min_blocks"
                                                                       : ".waves_per_simd");
      const Parameter parameter = settings.parameter(bound);
      throw InputError(Diagnostic{
          .where = parameter.origin.where,
          .message =
              fmt::format("{} = {}, but its source does not have that for {}; {}move the value to an override file",
                          bound, parameter.value->text(), settings.target().name(),
                          lacks_blocks ? fmt::format("declare it with KILN_BOUNDS({}::params::{}), or ",
                                                     settings.program().name(), kernel.key)
                                       : ""),
          .key = bound});
    }
  }
}

/// Host code is compiled once, with the first target's defaults.
void require_same_host_code(const Record& record, const std::vector<Settings>& all, bool has_targets,
                            const Texts& texts) {
  std::map<Digest, const std::string*> by_digest;
  for (const auto& [path, text] : texts.by_path()) by_digest[Digest::of(text)] = &text;
  std::optional<recompile::Replica> replica;
  const auto side_of = [&](const Settings& settings) {
    return recompile::Side{settings, has_targets ? settings.target().name() : ""};
  };
  const recompile::Side first = side_of(all.front());
  std::set<std::vector<std::string>> tried{record.versions.front().values};
  for (const Settings& settings : all) {
    const std::vector<std::string> values = recompile::values_of(settings, record.reads);
    if (!tried.insert(values).second) continue;
    if (!replica)
      replica.emplace(
          record, [&](const Digest& digest) { return *by_digest.at(digest); }, record.command.find_compiler(),
          CompileOptions().time_limit);
    const recompile::Side other = side_of(settings);
    const std::vector<std::string> keys = changed_keys(record, record.versions.front(), values);
    try {
      if (replica->compile(other.values, other.target, recompile::Replica::Purpose::to_run).host_code() ==
          record.host_code)
        continue;
      if (const auto [before, after] = compile_both(*replica, first, other); before.host_code() == after.host_code())
        continue;
    } catch (const rtc::Failure& failure) {
      throw InputError(rejected(record, failure, "the defaults of " + settings.target().name()));
    }
    Diagnostic error = host_use(
        *replica, first, other, keys,
        fmt::format("whose default differs between {} and {}", all.front().target().name(), settings.target().name()));
    error.notes.push_back({settings.parameter(error.key).origin.where,
                           fmt::format(R"(give it one default and make it "fixed", or have host code call {})",
                                       recompile::value_call(settings, error.key))});
    if (!has_targets)
      error.notes.push_back({.message = "if the application is not built for both, name its targets with --target"});
    throw InputError(error);
  }
}

} // namespace

void add_versions(Record& record, const recompile::Object& object, const std::vector<Settings>& all, bool has_targets,
                  const Texts& texts) {
  record.path_hash = object.path_hash();
  record.host_code = object.host_code();
  for (const Settings& settings : all) {
    Record::Version version{settings.target().name(), recompile::values_of(settings, record.reads)};
    std::optional<recompile::Object::DeviceCode> device;
    try {
      if (has_targets) device = object.device_code(settings.target());
      if (!has_targets && object.has_modules()) throw Error("its compiler is neither nvcc nor hipcc");
    } catch (const Error& error) {
      if (!record.reads.empty())
        throw InputError(Diagnostic{.where = {record.command.source},
                                    .message = fmt::format("this reads {}, but kiln could not compile it again: {}",
                                                           abridge(record.reads), error.diagnostic().message),
                                    .notes = {{.message = "build it with nvcc, or with hipcc and without -fgpu-rdc"}}});
    }
    if (device) {
      require_second_bounds(settings, device->built);
      version.ir = Digest::of(device->built.code.units.front().ir);
      if (!record.reads.empty()) version.registered = std::move(device->registered);
    }
    if (has_targets || std::ranges::count(record.versions, version.values, &Record::Version::values) == 0)
      record.versions.push_back(std::move(version));
  }
  require_same_host_code(record, all, has_targets, texts);
}

} // namespace kiln::launcher
