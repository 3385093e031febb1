#include "rtc/plan/cache_key.hpp"

#include <algorithm>

namespace kiln::rtc {

Digest digest_of(const std::vector<KeyField>& fields) {
  Digest digest;
  for (const auto& [name, value] : fields) digest = digest.then(name).then(value);
  return digest;
}

std::string target_of(const CacheKey& key) {
  const auto found = std::ranges::find(key.fields, "target", &KeyField::name);
  return found == key.fields.end() ? "" : found->value;
}

CacheKey with_target(CacheKey key, const std::string& target) {
  std::ranges::find(key.fields, "target", &KeyField::name)->value = target;
  key.digest = digest_of(key.fields);
  return key;
}

} // namespace kiln::rtc
