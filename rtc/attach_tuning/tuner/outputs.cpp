#include "rtc/attach_tuning/tuner/outputs.hpp"

#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace kiln::rtc::attach {
namespace {

template <class Real> bool are_close(std::string_view expected, std::string_view found, double share) {
  for (std::size_t at = 0; at < expected.size(); at += sizeof(Real)) {
    if (expected.substr(at, sizeof(Real)) == found.substr(at, sizeof(Real))) continue;
    if (expected.size() - at < sizeof(Real)) return false;
    Real a = 0;
    Real b = 0;
    std::memcpy(&a, expected.data() + at, sizeof a);
    std::memcpy(&b, found.data() + at, sizeof b);
    // Most integers read as subnormal numbers, or as none.
    const bool are_zeros = a == 0 && b == 0;
    if (!are_zeros && !(std::isnormal(a) && std::isnormal(b) && std::abs(a - b) <= share * std::abs(a))) return false;
  }
  return true;
}

/// Gives a run's kept copies in turn.
class KeptCopies {
public:
  explicit KeptCopies(const Observed& run) : next_(run.kept_copies.begin()), end_(run.kept_copies.end()) {}

  /// Shorter if they have run out.
  std::string_view take(std::size_t bytes) {
    while (rest_.empty() && next_ != end_) rest_ = file_.emplace(*next_++).bytes();
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }

private:
  std::vector<std::filesystem::path>::const_iterator next_;
  std::vector<std::filesystem::path>::const_iterator end_;
  std::optional<MappedFile> file_;
  std::string_view rest_;
};

std::string difference_in_outline(const Observed& expected, const Observed& found) {
  if (found.status != expected.status)
    return "how it ends: with " + describe_status(found.status) +
           (found.last_line.empty() ? "" : ", after: " + found.last_line);
  if (found.profile.copies.size() != expected.profile.copies.size())
    return fmt::format("the number of its copies from the device, {} and not {}", found.profile.copies.size(),
                       expected.profile.copies.size());
  return "";
}

std::string copy_at(std::size_t index, const Observed& run) {
  return fmt::format("copy {} from the device, of {} bytes", index + 1, run.profile.copies[index].bytes);
}

} // namespace

Tolerance Tolerance::from(std::string_view text) {
  Tolerance tolerance{.is_for_doubles = text.starts_with("double:")};
  const std::string_view number =
      tolerance.is_for_doubles || text.starts_with("float:") ? text.substr(text.find(':') + 1) : text;
  const bool is_a_number = std::from_chars(number.begin(), number.end(), tolerance.share).ptr == number.end();
  if (!is_a_number || !std::isnormal(tolerance.share) || tolerance.share < 0 || tolerance.share >= 1)
    throw InputError("--tolerance takes a share above 0 and below 1, as in 1e-5 for floats or double:1e-12");
  return tolerance;
}

bool Tolerance::allows(std::string_view expected, std::string_view found) const {
  return expected.size() == found.size() &&
         (is_for_doubles ? are_close<double> : are_close<float>)(expected, found, share);
}

std::string difference(const Observed& expected, const Observed& found, const Tolerance& tolerance) {
  if (std::string outline = difference_in_outline(expected, found); !outline.empty()) return outline;
  KeptCopies before(expected);
  KeptCopies now(found);
  for (std::size_t at = 0; at < expected.profile.copies.size(); ++at) {
    const Copy& copy = expected.profile.copies[at];
    const std::string_view old_bytes = before.take(copy.bytes);
    const std::string_view new_bytes = now.take(found.profile.copies[at].bytes);
    const bool is_kept = tolerance.share > 0 && old_bytes.size() == copy.bytes;
    if (copy != found.profile.copies[at] && !(is_kept && tolerance.allows(old_bytes, new_bytes)))
      return copy_at(at, expected);
  }
  return "";
}

bool have_copies_in_common(const Observed& first, const Observed& second) {
  const auto& [a, b] = std::tie(first.profile.copies, second.profile.copies);
  return a.size() == b.size() && !std::ranges::equal(a, b, std::not_equal_to());
}

std::string difference_from_both(const Observed& first, const Observed& second, const Observed& found) {
  const std::vector<Copy>& copies = first.profile.copies;
  if (found.status == first.status && copies.size() != second.profile.copies.size()) return "";
  if (std::string outline = difference_in_outline(first, found); !outline.empty()) return outline;
  for (std::size_t at = 0; at < copies.size(); ++at)
    if (copies[at] == second.profile.copies[at] && copies[at] != found.profile.copies[at]) return copy_at(at, first);
  return "";
}

} // namespace kiln::rtc::attach
