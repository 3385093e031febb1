#include "rtc/selftest/fp64/listing.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace kiln::selftest {
namespace {

bool opens_function(std::string_view line) {
  return line.ends_with(':') && !line.starts_with(';') && line.find_first_of(" \t") == std::string_view::npos;
}

/// From `FILE:LINE @ CALLER:LINE`.
Trace trace_in(std::string_view comment) {
  constexpr std::string_view separator = " @ ";
  Trace trace;
  while (!comment.empty()) {
    const std::string_view frame = comment.substr(0, comment.find(separator));
    comment.remove_prefix(std::min(comment.size(), frame.size() + separator.size()));
    const std::size_t colon = frame.rfind(':');
    if (colon == std::string_view::npos) continue;
    Location& where = trace.emplace_back(Location{std::string(frame.substr(0, colon))});
    std::from_chars(frame.begin() + colon + 1, frame.end(), where.line);
  }
  return trace;
}

/// `_e32` and `_e64` are encodings of one operation.
std::string operation_of(std::string_view opcode) {
  if (opcode.ends_with("_e32") || opcode.ends_with("_e64")) opcode.remove_suffix(std::string_view("_e32").size());
  return std::string(opcode);
}

} // namespace

Listing scan_amd(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  std::set<std::string_view> symbols;
  for (const std::string_view line : lines)
    if (opens_function(line)) symbols.insert(line.substr(0, line.size() - 1));

  Listing listing;
  std::string_view comment;
  int number = 0;
  for (const std::string_view whole : lines) {
    ++number;
    const std::string_view line = trim(whole);
    if (opens_function(whole)) {
      listing.functions.push_back({.symbol = std::string(line.substr(0, line.size() - 1))});
      comment = {};
    } else if (line.starts_with(';')) {
      comment = trim(line.substr(1));
    } else if (!listing.functions.empty()) {
      Listing::Function& function = listing.functions.back();
      const std::string_view opcode = line.substr(0, line.find(' '));
      const std::string_view last_word = line.substr(line.rfind(' ') + 1);
      if (opcode.find("_f64") != std::string_view::npos)
        function.doubles.push_back({operation_of(opcode), trace_in(comment), number});
      else if (opcode.starts_with("s_") && symbols.contains(last_word))
        function.calls.push_back({std::string(last_word), trace_in(comment)});
    }
  }
  return listing;
}

} // namespace kiln::selftest
