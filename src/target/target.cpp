#include "src/json/encoding.hpp"
#include "src/support/text.hpp"
#include "src/target/spelling.hpp"

#include <kiln/target.hpp>

namespace kiln {
namespace {

bool has_feature(const Limits& limits, std::string_view feature) {
  if (feature == "sramecc") return limits.family.starts_with("cdna") || limits.architecture == "gfx906";
  return limits.architecture.starts_with("gfx9") || limits.family == "rdna1";
}

/// Gives what is wrong with the feature, or nothing.
std::string add_feature(TargetSpelling& target, const Limits& limits, std::string_view feature) {
  if (feature == "warp32" || feature == "warp64") {
    const int usual = default_warp_size(target.architecture);
    const bool has_both = target.backend != Backend::cuda && usual == 32;
    if (target.warp_size != 0) return "the warp size is given twice";
    target.warp_size = feature == "warp32" ? 32 : 64;
    if (has_both || target.warp_size == usual) return "";
    return target.architecture + " has only warps of " + std::to_string(usual);
  }
  const std::string name(feature.substr(0, feature.size() - 1));
  const bool is_switch = feature.ends_with('+') || feature.ends_with('-');
  if (!is_switch || (name != "xnack" && name != "sramecc"))
    return quote(feature) + " is not one of the features warp32, warp64, xnack+, xnack-, sramecc+ and sramecc-";
  const bool is_newer_amd =
      target.backend == Backend::hip && (limits.architecture != target.architecture || limits.family.empty());
  if (!is_newer_amd && !has_feature(limits, name)) return target.architecture + " has no " + name + " setting";
  char& setting = name == "xnack" ? target.xnack : target.sramecc;
  if (setting != 0) return name + " is given twice";
  setting = feature.back();
  return "";
}

[[noreturn]] void refuse_unknown(std::string_view text, std::string_view what, std::vector<std::string> names) {
  for (const Limits& row : known_architectures()) names.emplace_back(row.architecture);
  std::string advice = suggestion(split(text, ':').front(), names);
  if (advice.empty()) advice = "; architectures are spelled like sm_90, gfx90a and cpu";
  throw InputError(
      Diagnostic{.message = "unknown " + std::string(what) + " " + quote(text) + advice, .key = std::string(text)});
}

} // namespace

TargetSpelling parse_target(std::string_view text, std::string_view what, const std::vector<std::string>& other_names) {
  const std::string lower = lower_case(trim(text));
  const std::vector<std::string_view> pieces = split(lower, ':');
  TargetSpelling target{.architecture = std::string(pieces.front())};
  if (lower.starts_with("gfx")) target.backend = Backend::hip;
  if (lower.starts_with("sm_")) {
    target.backend = Backend::cuda;
    if (target.architecture.ends_with('a') || target.architecture.ends_with('f')) {
      target.variant = target.architecture.back();
      target.architecture.pop_back();
    }
  }
  const Limits* limits = find_limits(target.architecture);
  if (limits == nullptr) refuse_unknown(text, what, other_names);

  std::string fault;
  if (target.variant != 0 && limits->family != "blackwell" && !limits->family.empty() &&
      (limits->family != "hopper" || target.variant != 'a'))
    fault = target.architecture + " has no '" + target.variant + "' variant";
  for (std::size_t i = 1; i < pieces.size() && fault.empty(); ++i)
    fault = add_feature(target, *limits, trim(pieces[i]));
  if (fault.empty()) return target;
  throw InputError(
      Diagnostic{.message = "bad " + std::string(what) + " " + quote(text) + ": " + fault, .key = std::string(text)});
}

std::string_view name_of(Backend backend) noexcept {
  if (backend == Backend::cuda) return "cuda";
  return backend == Backend::hip ? "hip" : "cpu";
}

Target::Target(std::string_view spelling) {
  if (lower_case(trim(spelling)) == "native")
    throw InputError("'native' needs a device: name an architecture here, such as sm_90");
  const TargetSpelling parts = parse_target(spelling, "target");
  const int usual_warp_size = default_warp_size(parts.architecture);
  backend_ = parts.backend;
  name_ = architecture_ = parts.architecture;
  warp_size_ = parts.warp_size != 0 ? parts.warp_size : usual_warp_size;
  if (parts.variant != 0) name_ += parts.variant;
  if (parts.sramecc != 0) name_.append(":sramecc") += parts.sramecc;
  if (parts.xnack != 0) name_.append(":xnack") += parts.xnack;
  if (warp_size_ != usual_warp_size) name_ += ":warp" + std::to_string(warp_size_);
}

Target Target::with_device_name(std::string name) const {
  Target named = *this;
  named.device_name_ = std::move(name);
  return named;
}

} // namespace kiln
