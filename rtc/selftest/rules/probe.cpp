#include "rtc/selftest/rules/probe.hpp"

#include "rtc/build/extra_source.hpp"
#include "src/emit/wrapper.hpp"

#include <kiln/buffer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace kiln::selftest {
namespace {

using Word = unsigned long long;

/// One value: how the device reads it, and what the host expects.
struct Reading {
  std::string key{};
  Location declared{};
  std::string expression{};
  std::vector<Word> words{};
  bool array = false; ///< The first word is then the length.
};

template <class T> Word bits_of(T value) {
  Word word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

Reading reading_of(const params::Constant& constant, const std::string& scope) {
  Reading reading{constant.key, constant.declared, scope + constant.name};
  const auto add_words = [&]<class T>(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      reading.words = {bits_of(value)};
    } else if constexpr (!std::is_same_v<T, std::string>) {
      reading.array = true;
      reading.words = {value.size()};
      for (const auto element : value) reading.words.push_back(bits_of(element));
    } else if (constant.type == "enum") {
      reading.words = {
          static_cast<Word>(std::ranges::find(constant.enumerators, value) - constant.enumerators.begin())};
    } else {
      reading.expression = fmt::format("kiln_value_probe::same_type<{}, {}>", reading.expression, value);
      reading.words = {1};
    }
  };
  std::visit(add_words, constant.value->data());
  return reading;
}

/// The first two words are the hardware's.
std::vector<Reading> readings_of(const Settings& settings) {
  const params::Resolved& resolved = params::resolve(settings);
  const emit::View view(settings, {});
  const std::string program = "::" + settings.program().name() + "::params::";
  const Word warp = bits_of(settings.target().warp_size());
  std::vector<Reading> readings{{.key = "the hardware's warp size", .words = {warp, warp}},
                                {.key = "warp_size", .expression = program + "warp_size", .words = {warp}}};
  const auto add_constants = [&](const std::vector<params::Constant>& constants, const std::string& scope) {
    for (const params::Constant& constant : constants)
      if (constant.value) readings.push_back(reading_of(constant, scope));
  };
  add_constants(resolved.constants, program);
  for (const params::Kernel& kernel : resolved.entries()) {
    if (!kernel.on_backend) continue;
    const std::string scope = program + kernel.name + "::";
    for (const params::LaunchSetting& setting : params::baked_settings)
      if (!view.hides(kernel, setting))
        for (const auto& [name, value] : setting.members(kernel))
          readings.push_back(
              {kernel.name + "." + name, kernel.declared, scope + name, {bits_of(static_cast<int>(value))}});
    add_constants(kernel.constants, scope);
  }
  return readings;
}

std::string difference(const Reading& reading, std::size_t word, Word seen) {
  std::string what = reading.key;
  if (reading.array) what = word == 0 ? "the length of " + what : fmt::format("{}[{}]", what, word - 1);
  return fmt::format("{} has the bits {:#x} on the device, but {:#x} on the host", what, seen, reading.words[word]);
}

} // namespace

Image compile_probe(const Compiler& compiler, const Settings& settings) {
  std::string body;
  std::size_t offset = 0;
  for (const Reading& reading : readings_of(settings)) {
    if (reading.array)
      body += fmt::format("  kiln_value_probe::read_array(out + {}, {}, {});\n", offset, reading.words[0],
                          reading.expression);
    else if (!reading.expression.empty())
      body += fmt::format("  kiln_value_probe::read(out + {}, {});\n", offset, reading.expression);
    offset += reading.words.size();
  }
  const std::string source = fmt::format(R"(#include <{}/params.hpp>
#include <kiln/value_probe.hpp>
__global__ void kiln_probe_values(unsigned long long* out) {{
  kiln_value_probe::read_warp(out);
  if (threadIdx.x != 0) return;
{}}}
)",
                                         settings.program().name(), body);
  return rtc::compile_extra(compiler, settings, source, "kiln_probe_values");
}

int compare_probe(const Device& device, const Image& probe, const Settings& host, const std::string& target,
                  Findings& findings) {
  const std::vector<Reading> readings = readings_of(host);
  std::vector<Word> seen;
  // A word that the kernel does not write must not pass.
  for (const Reading& reading : readings)
    std::ranges::transform(reading.words, std::back_inserter(seen), std::bit_not{});
  const Buffer<Word> words(device, seen);
  device.load(probe).kernel<void(Word*)>(rtc::extra_kernel).launch(blocks(1), {}, words);
  seen = words.download();

  auto next = seen.begin();
  for (const Reading& reading : readings) {
    const auto [expected, got] = std::mismatch(reading.words.begin(), reading.words.end(), next);
    if (expected != reading.words.end())
      findings.add(rules::probe, reading.key,
                   {.where = reading.declared,
                    .message = difference(reading, static_cast<std::size_t>(got - next), *got),
                    .targets = {target}});
    next += std::ssize(reading.words);
  }
  return static_cast<int>(readings.size());
}

void probe(const Device& device, const Compiler& compiler, const Image& image, TargetResult& result,
           Findings& findings) {
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      for (const Diagnostic& diagnostic : error.diagnostics())
        findings.add_diagnostic(rules::probe, result.name, diagnostic);
    }
  };
  result.device = device.info().name;
  // The loader would only repeat what these rules have said.
  if (!findings.has_error(rules::bounds, result.name) && !findings.has_error(rules::launch, result.name))
    attempt([&] {
      const Module module = device.load(image);
      for (const CompiledKernel& kernel : image.kernels()) (void)module.inspect(kernel.name).resources();
    });
  attempt([&] {
    const Settings& settings = image.settings();
    result.values_probed = compare_probe(device, compile_probe(compiler, settings), settings, result.name, findings);
  });
}

} // namespace kiln::selftest
