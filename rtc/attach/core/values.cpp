// The call behind <NAME/value.hpp>.

#include "rtc/attach/core/values.hpp"

#include "rtc/attach/core/pairs.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <map>
#include <span>

namespace kiln::rtc::attach {
namespace {

/// It holds each 64-bit integer and each double.
using Number = long double;

struct Entry {
  std::vector<Number> numbers{};
  bool needs_gpu = false;
};

using Entries = std::map<std::string, Entry, std::less<>>;

/// One program's values. Any thread may read these at any time, so none is changed or freed.
struct Table {
  std::string digest{};
  std::vector<std::pair<int, Entries>> by_capability{};
  bool has_asked_for_gpus = false;
  const Table* next = nullptr;
};

constexpr std::size_t digest_length = 32;
std::atomic<const Table*> tables = nullptr;

Entries entries_in(std::string_view table) {
  Entries entries;
  for (const std::string_view line : split(table.substr(digest_length), '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (line.empty()) continue;
    Entry& entry = entries[std::string(words.front())];
    for (const std::string_view word : std::span(words).subspan(1)) {
      double real = 0;
      if (word == "?") {
        entry.needs_gpu = true;
      } else if (word.starts_with('x')) {
        std::from_chars(word.begin() + 1, word.end(), real, std::chars_format::hex);
        entry.numbers.push_back(real);
      } else {
        entry.numbers.push_back(word.starts_with('-') ? Number(leading_number<std::int64_t>(word))
                                                      : Number(leading_number<std::uint64_t>(word)));
      }
    }
  }
  return entries;
}

const Table& table_for(const char* defaults, bool needs_gpu) {
  const std::string_view digest(defaults, digest_length);
  for (const Table* known = tables; known != nullptr; known = known->next)
    if (known->digest == digest && (known->has_asked_for_gpus || !needs_gpu)) return *known;
  auto* table = new Table{.digest = std::string(digest), .has_asked_for_gpus = needs_gpu};
  for (const auto& [capability, text] : values_of_the_node(defaults, needs_gpu))
    if (text.starts_with(digest)) table->by_capability.emplace_back(capability, entries_in(text));
  if (table->by_capability.empty()) table->by_capability.emplace_back(0, entries_in(defaults));
  while (!tables.compare_exchange_weak(table->next, table)) {}
  return *table;
}

[[noreturn]] void refuse_call(std::string_view key, const std::string& why) {
  stop(2, "error: the application asks for the value of '" + std::string(key) + "', but " + why + '\n');
}

const Entry& entry_in(const Table& table, std::string_view key) {
  const Entries& first = table.by_capability.front().second;
  const auto found = first.find(key);
  if (found == first.end()) {
    std::vector<std::string> keys;
    for (const auto& [known, entry] : first) keys.push_back(known);
    refuse_call(key, "its defaults have no such constant or launch setting" + suggestion(key, keys));
  }
  const auto differs = [&](const auto& gpu) { return gpu.second.at(found->first).numbers != found->second.numbers; };
  if (std::none_of(table.by_capability.begin() + 1, table.by_capability.end(), differs)) return found->second;
  const Entry* own = nullptr;
  for (const int current = current_capability(); const auto& [capability, entries] : table.by_capability) {
    if (capability != current) continue;
    if (own != nullptr && own->numbers != entries.at(found->first).numbers) {
      own = nullptr;
      break;
    }
    own = &entries.at(found->first);
  }
  if (own == nullptr) refuse_call(key, "that differs between this node's GPUs, and kiln cannot tell which is current");
  return *own;
}

template <class T> bool store(Number number, void* result) {
  const auto own = static_cast<T>(number);
  std::memcpy(result, &own, sizeof own);
  return own == number || std::isnan(number);
}

/// Whether the type holds it exactly.
bool store(Number number, char kind, int bytes, void* result) {
  if (kind == 'f' && bytes == sizeof(float)) return store<float>(number, result);
  if (kind == 'f') return bytes == sizeof(double) ? store<double>(number, result) : store<Number>(number, result);
  const Number end = kind == 'b' ? 2 : std::ldexp(Number(1), (8 * bytes) - (kind == 'i' ? 1 : 0));
  if (bytes > 8 || number != std::trunc(number) || number >= end || number < (kind == 'i' ? -end : 0)) return false;
  const std::uint64_t bits = number < 0 ? static_cast<std::int64_t>(number) : static_cast<std::uint64_t>(number);
  std::memcpy(result, &bits, bytes);
  return true;
}

} // namespace
} // namespace kiln::rtc::attach

/// `kind` is `b`, `i`, `u` or `f`, for a result of so many bytes, or 0 for none. Gives the number of elements.
// NOLINTNEXTLINE(bugprone-exception-escape): with no memory left for a few names, the application cannot start.
extern "C" [[gnu::visibility("default")]] long kiln_attached_value(const char* defaults, const char* key, long index,
                                                                   char kind, int bytes, void* result) noexcept {
  using namespace kiln::rtc::attach;
  const int saved_errno = errno;
  const Entry* entry = &entry_in(table_for(defaults, false), key);
  if (entry->needs_gpu) entry = &entry_in(table_for(defaults, true), key);
  const auto count = static_cast<long>(entry->numbers.size());
  if (count == 0) refuse_call(key, "it has no default and nothing has set it");
  if (kind != 0) {
    if (index >= count || (index < 0 && (index != -1 || count != 1)))
      refuse_call(key, "it has " + std::to_string(count) + " elements; give an index from 0 to " +
                           std::to_string(count - 1));
    const Number number = entry->numbers[std::max(index, 0L)];
    if (!store(number, kind, bytes, result))
      refuse_call(key, "the type that it asks for cannot hold " + std::to_string(number) +
                           "; name one, as in value<double>");
  }
  errno = saved_errno;
  return count;
}
