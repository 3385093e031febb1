#pragma once

#include "rtc/backend/job.hpp"
#include "rtc/cache/recipe.hpp"

#include <memory>
#include <optional>

namespace kiln::rtc {

/// Binaries packed for nodes that have no compiler. Thread-safe.
class Bundle {
public:
  /// Both throw InputError for what is missing, damaged or of a newer format. `bytes` must outlive the bundle.
  explicit Bundle(const std::filesystem::path& file);
  Bundle(std::string_view bytes, std::string name);

  /// A binary for `gfx90a` also serves `gfx90a:xnack-`. `recipe` then becomes the one that it was made from.
  [[nodiscard]] std::optional<Output> find(Recipe& recipe) const;
  /// Why it does not hold this recipe: the targets that it has, or how its nearest binary differs.
  [[nodiscard]] Note why_not(const Recipe& recipe) const;

private:
  struct Content;
  std::shared_ptr<const Content> content_;
};

} // namespace kiln::rtc
