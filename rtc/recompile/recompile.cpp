#include "rtc/recompile/recompile.hpp"

#include "rtc/cuda/ir/ptx.hpp"
#include "rtc/recompile/host_use.hpp"
#include "src/emit/attached.hpp"
#include "src/support/lists.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kiln::rtc::recompile {
namespace {

/// What one compile gave.
struct Result {
  Digest host_code{};
  std::string code{};
  std::string lack{}; ///< The first way in which it fails what the application registers.
};

class Recompile {
public:
  Recompile(const Replica& replica, const Record::Version& version, const Settings& settings)
      : replica_(replica), record_(replica.record()), version_(version), settings_(settings),
        keys_(changed_keys(record_, version, values_of(settings, record_.reads))),
        defaults_(settings.program(), settings.target()) {}

  [[nodiscard]] std::string run() const try {
    Result result = result_of(replica_.compile(settings_, target_, Replica::Purpose::to_run));
    if (result.lack.empty() && result.host_code == record_.host_code) return result.code;
    if (values_of(defaults_, record_.reads) != version_.values)
      throw InputError(fmt::format("{} has the defaults of {}, and other sources those of another target; build all "
                                   "for the same targets",
                                   record_.command.source, version_.target));
    // The compiler may be another, or the difference may be in what nothing runs.
    const auto [before, after] = compile_both(replica_, {defaults_, target_}, {settings_, target_});
    const Result as_built = result_of(before);
    result.host_code = after.host_code();
    if (!as_built.lack.empty())
      throw InputError(Diagnostic{
          .where = {record_.command.source},
          .message = fmt::format("{} does not give the device code that the application has, even with the defaults: "
                                 "that {}; use the compiler that built it, {}",
                                 replica_.compiler().path, as_built.lack, record_.command.compiler)});
    if (result.lack.empty() && result.host_code == as_built.host_code) return result.code;
    throw InputError(refusal(result, as_built.host_code));
  } catch (const Failure& failure) {
    Diagnostic error = rejected(record_, failure, equations(keys_));
    error.key = keys_.front();
    if (replica_.compiler().path != record_.command.compiler)
      error.notes.push_back(
          {.message = fmt::format("the application was built with {}, but this was {}; if that is the "
                                  "cause, name the first one in {}, or use a bundle",
                                  record_.command.compiler, replica_.compiler().path,
                                  record_.command.kind == Command::Kind::hipcc ? "KILN_HIPCC" : "KILN_NVCC")});
    std::ranges::copy(params::value_notes(settings_, keys_), std::back_inserter(error.notes));
    throw InputError(error);
  }

private:
  [[nodiscard]] Result result_of(const Object& object) const {
    Result result{object.host_code()};
    if (version_.ir == Digest{}) return result;
    const Object::DeviceCode device = object.device_code(Target(version_.target)).value_or(Object::DeviceCode());
    result.code = record_.command.kind == Command::Kind::nvcc ? replica_.as_built(device.code) : device.code;
    result.lack = device.code.empty() ? "has no device code" : lack_in(device.registered);
    return result;
  }

  [[nodiscard]] std::string lack_in(const std::vector<application::Shape>& shapes) const {
    std::map<std::string_view, const application::Shape*> by_symbol;
    for (const application::Shape& shape : shapes) by_symbol[shape.symbol] = &shape;
    for (const application::Shape& wanted : version_.registered) {
      const application::Shape* found = by_symbol[wanted.symbol];
      if (found != nullptr && *found == wanted) continue;
      const std::string name = cuda::source_name(wanted.symbol);
      if (found == nullptr) return fmt::format("lacks the {} {}", wanted.is_kernel ? "kernel" : "variable", name);
      // An array of the wrapper may have any length, unless host code uses it.
      if (wanted.is_kernel || !has(name, settings_.program().name() + "::params::"))
        return fmt::format("gives the {} {} {} bytes, where the application has {}",
                           wanted.is_kernel ? "parameters of" : "variable", name, fmt::join(found->sizes, " + "),
                           fmt::join(wanted.sizes, " + "));
    }
    return "";
  }

  /// Narrows the fault down to one value, if one alone has it.
  [[nodiscard]] Diagnostic refusal(Result result, const Digest& host_code) const {
    Settings culprit = settings_;
    std::vector<std::string> keys = keys_;
    for (const std::string& key : keys_.size() > 1 ? keys_ : std::vector<std::string>()) try {
        const Settings alone = Settings(defaults_).set(key, settings_.parameter(key).value.value());
        const std::vector<std::string> own_keys = changed_keys(record_, version_, values_of(alone, record_.reads));
        if (own_keys.size() >= keys.size()) continue;
        if (Result own = result_of(replica_.compile(alone, target_, Replica::Purpose::to_compare));
            !own.lack.empty() || own.host_code != host_code) {
          std::tie(result, culprit, keys) = std::tuple(std::move(own), alone, own_keys);
          if (keys.size() == 1) break;
        }
      } catch (const std::exception&) {
        continue; // It is only legal with the others.
      }

    Diagnostic error{.where = {record_.command.source}, .key = keys.front()};
    if (result.host_code != host_code)
      error = host_use(replica_, {defaults_, target_}, {culprit, target_}, keys, "so an override cannot change it");
    if (!result.lack.empty()) {
      if (!error.message.empty()) error.notes.push_back({error.where, error.message});
      error.message = fmt::format("with {}, the device code {}", equations(keys), result.lack);
    }
    std::ranges::copy(params::value_notes(settings_, keys), std::back_inserter(error.notes));
    error.notes.push_back({.message = fmt::format(R"(make it "fixed" in {}, or have host code call {})",
                                                  record_.defaults_name, value_call(settings_, error.key))});
    if (!target_.empty() && result.lack.empty())
      error.notes.push_back({.message =
                                 "a __host__ __device__ function is host code too, unless it is inline or static "
                                 "and only kernels call it"});
    return error;
  }

  [[nodiscard]] std::string equations(const std::vector<std::string>& keys) const {
    constexpr std::size_t longest = 40;
    std::vector<std::string> all;
    for (const std::string& key : keys) {
      const std::string value = settings_.parameter(key).value.value_or("no value").text();
      all.push_back(key + " = " + (value.size() > longest ? value.substr(0, longest) + "..." : value));
    }
    return abridge(all);
  }

  const Replica& replica_;
  const Record& record_;
  const Record::Version& version_;
  const Settings& settings_;
  const std::vector<std::string> keys_;
  const Settings defaults_;
  const std::string target_ =
      record_.architectures.empty() && record_.command.kind != Command::Kind::hipcc ? "" : version_.target;
};

} // namespace

std::vector<std::string> values_of(const Settings& settings, const std::vector<std::string>& keys) {
  std::map<std::string, std::string> texts;
  for (emit::Baked& baked : emit::baked_values(settings)) texts[baked.key] = std::move(baked.text);
  return transformed(keys, [&](const std::string& key) { return texts[key]; });
}

std::vector<std::string> changed_keys(const Record& record, const Record::Version& version,
                                      const std::vector<std::string>& values) {
  std::vector<std::string> keys;
  for (std::size_t at = 0; at < values.size(); ++at)
    if (values[at] != version.values.at(at)) keys.push_back(record.reads[at]);
  return keys;
}

Diagnostic rejected(const Record& record, const Failure& failure, const std::string& with) {
  constexpr std::size_t most_lines = 12;
  Diagnostic error{
      .where = {record.command.source}, .message = "this does not compile with " + with, .log = failure.log};
  for (const std::string_view line : split(failure.log, '\n'))
    if (!trim(line).empty() && error.notes.size() < most_lines) error.notes.push_back({.message = std::string(line)});
  return error;
}

std::string recompile(const Replica& replica, const Record::Version& version, const Settings& settings) {
  return Recompile(replica, version, settings).run();
}

} // namespace kiln::rtc::recompile
