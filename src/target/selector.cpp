#include "src/target/selector.hpp"

#include "src/support/text.hpp"

#include <algorithm>

namespace kiln {
namespace {

constexpr std::string_view device_prefix = "device:";

/// `*` and `?` only. fnmatch would take the brackets in a device's name for a class, and heeds the locale.
bool fits_pattern(std::string_view name, std::string_view pattern) {
  std::size_t at = 0;
  std::size_t star = std::string_view::npos;
  std::size_t resume = 0;
  for (std::size_t i = 0; i < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = ++at;
      resume = i;
    } else if (at < pattern.size() && (pattern[at] == '?' || pattern[at] == name[i])) {
      ++at;
      ++i;
    } else if (star != std::string_view::npos) {
      at = star;
      i = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

bool has_variant(const Target& target, const TargetSpelling& wanted) {
  const TargetSpelling actual = parse_target(target.name(), "target");
  const auto agrees = [](int stated, int value) { return stated == 0 || stated == value; };
  return agrees(wanted.variant, actual.variant) && agrees(wanted.sramecc, actual.sramecc) &&
         agrees(wanted.xnack, actual.xnack) && agrees(wanted.warp_size, target.warp_size());
}

} // namespace

Selector::Selector(std::string_view text) : text_(lower_case(trim(text))) {
  if (text_.starts_with(device_prefix)) {
    rank_ = Rank::device;
    text_ = std::string(device_prefix).append(trim(trim(text).substr(device_prefix.size())));
    if (text_ == device_prefix) throw InputError("'device:' needs a name, as in 'device:NVIDIA H100*'");
  } else if (text_ == "cuda" || text_ == "hip") {
    rank_ = Rank::backend;
  } else if (text_ == "warp32" || text_ == "warp64") {
    rank_ = Rank::warp_size;
  } else if (!text_.empty() && std::ranges::count(known_architectures(), text_, &Limits::family) != 0) {
    rank_ = Rank::family;
  } else {
    std::vector<std::string> words{"cuda", "hip", "warp32", "warp64"};
    for (const Limits& row : known_architectures())
      if (!row.family.empty() && words.back() != row.family) words.emplace_back(row.family);
    parts_ = parse_target(text, "selector", words);
    rank_ = parts_.architecture == text_ ? Rank::architecture : Rank::variant;
  }
}

bool Selector::is_valid(std::string_view text) {
  try {
    return Selector(text).rank() != Rank::unconditional;
  } catch (const InputError&) {
    return false;
  }
}

bool Selector::matches(const Target& target) const {
  switch (rank_) {
  case Rank::unconditional: return true;
  case Rank::backend: return text_ == name_of(target.backend());
  case Rank::warp_size: return text_ == "warp" + std::to_string(target.warp_size());
  case Rank::family: return is_known(target) && text_ == limits_of(target).family;
  case Rank::architecture: return text_ == target.architecture();
  case Rank::variant: return parts_.architecture == target.architecture() && has_variant(target, parts_);
  case Rank::device: break;
  }
  return !target.device_name().empty() &&
         fits_pattern(lower_case(trim(target.device_name())), lower_case(device_pattern()));
}

std::string_view Selector::device_pattern() const {
  return rank_ == Rank::device ? std::string_view(text_).substr(device_prefix.size()) : std::string_view();
}

bool Selector::is_newer() const {
  return !parts_.architecture.empty() && find_limits(parts_.architecture)->architecture != parts_.architecture;
}

} // namespace kiln
