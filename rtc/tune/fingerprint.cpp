#include "rtc/tune/fingerprint.hpp"

#include "rtc/image/image_data.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/params/launch_settings.hpp"
#include "src/support/access.hpp"
#include "src/support/digest.hpp"
#include "src/support/text.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kiln::tuning {
namespace {

/// Not symbol tables, notes or hash tables, which depend on the probes' names and so on every value.
bool shapes_behaviour(const rtc::ElfFile::Section& section) {
  const bool is_table = section.type != SHT_PROGBITS && section.type != SHT_NOBITS && section.type < SHT_LOPROC;
  return (section.flags & SHF_ALLOC) != 0 && !is_table;
}

/// Digests of a binary's pieces, since their order may depend on the probes' names too.
class Pieces {
public:
  /// NVRTC keeps a copy of each of the wrapper's scalars, which no code reads. `scalar_prefix` starts their symbols.
  Pieces(const std::vector<std::string>& digests, std::string scalar_prefix)
      : digests_(digests.begin(), digests.end()), scalar_prefix_(std::move(scalar_prefix)) {}

  void add(std::string_view name, std::string_view bytes) {
    pieces_.push_back(Digest::of(without_digests(name)).then(without_digests(bytes)));
  }

  /// A piece for each variable, and for each stretch between variables that is more than padding.
  void add_data(const rtc::ElfFile& file, std::size_t index) {
    const rtc::ElfFile::Section& section = file.sections[index];
    std::vector<rtc::ElfFile::Symbol> variables;
    std::ranges::copy_if(file.symbols, std::back_inserter(variables), [&](const rtc::ElfFile::Symbol& symbol) {
      return symbol.section == index && symbol.type == STT_OBJECT;
    });
    std::ranges::sort(variables, {}, &rtc::ElfFile::Symbol::value);

    const auto add_gap = [&](std::string_view gap) {
      if (gap.find_first_not_of('\0') != std::string_view::npos) add(section.name, gap);
    };
    std::size_t end = 0;
    for (const rtc::ElfFile::Symbol& variable : variables) {
      const std::size_t start = std::clamp<std::size_t>(variable.value - section.address, end, section.bytes.size());
      const std::string_view bytes = section.bytes.substr(start, variable.size);
      add_gap(section.bytes.substr(end, start - end));
      end = start + bytes.size();
      if (variable.name.starts_with(scalar_prefix_) && !is_array(variable)) continue;
      add(variable.name.starts_with(".str") ? "" : variable.name, bytes); // LLVM numbers its strings in any order.
    }
    add_gap(section.bytes.substr(end));
  }

  [[nodiscard]] Digest sum() {
    std::ranges::sort(pieces_);
    Digest all;
    for (const Digest& piece : pieces_) all = all.then(piece);
    return all;
  }

private:
  [[nodiscard]] std::string without_digests(std::string_view bytes) const {
    std::string rest(bytes);
    for (const std::string& digest : digests_) rest = replace_all(std::move(rest), digest, "");
    return rest;
  }

  /// The wrapper's arrays have internal linkage, which a name spells with an L.
  [[nodiscard]] bool is_array(const rtc::ElfFile::Symbol& variable) const {
    return variable.size > sizeof(double) || variable.name.substr(scalar_prefix_.size()).starts_with('L');
  }

  std::set<std::string> digests_;
  std::string scalar_prefix_;
  std::vector<Digest> pieces_;
};

Digest digest_of_code(const detail::BinaryData& binary, const std::string& program) {
  Pieces pieces(binary.probe_digests, fmt::format("_ZN{}{}6params", program.size(), program));
  if (!binary.compiled.code.starts_with(ELFMAG)) {
    pieces.add("", binary.compiled.code);
    return pieces.sum();
  }
  const rtc::ElfFile file(binary.compiled.code);
  for (std::size_t index = 0; index < file.sections.size(); ++index) {
    const rtc::ElfFile::Section& section = file.sections[index];
    if (!shapes_behaviour(section)) continue;
    if ((section.flags & SHF_EXECINSTR) != 0)
      pieces.add(section.name, section.bytes);
    else
      pieces.add_data(file, index);
  }
  return pieces.sum();
}

} // namespace

std::string fingerprint(const Image& image, int sm_count, const std::vector<std::string>& host_parameters) {
  Digest all;
  const Settings& settings = image.settings();
  for (const auto& binary : detail::Access::impl(image).binaries)
    all = all.then(digest_of_code(binary, settings.program().name()));
  for (const CompiledKernel& kernel : image.kernels())
    all = all.then(fmt::format("{} {} {}", kernel.resources.registers, kernel.resources.shared_bytes,
                               kernel.resources.stack_bytes));

  const std::vector<params::Kernel>& kernels = params::resolve(settings).kernels;
  for (std::size_t at = 0; at < kernels.size(); ++at) {
    for (const params::LaunchSetting& setting : params::launch_settings)
      if (setting.is_resolved() && setting.is_in(kernels[at])) all = all.then(setting.text(kernels[at]));
    // The step may ask for instances, whose code the image does not have.
    if (kernels[at].form == params::Form::pattern)
      for (const Parameter& parameter : settings.parameters()) all = all.then(parameter.value.value_or("").text());
    all = all.then(std::to_string(params::blocks_for(settings, at, sm_count)));
  }
  for (const std::string& name : host_parameters) all = all.then(settings.value(name).text());
  return all.hex();
}

} // namespace kiln::tuning
