#include "rtc/cache/recipe.hpp"

#include <algorithm>

namespace kiln::rtc {

Digest digest_of(const std::vector<Ingredient>& ingredients) {
  Digest digest;
  for (const auto& [name, value] : ingredients) digest = digest.then(name).then(value);
  return digest;
}

std::string target_of(const Recipe& recipe) {
  const auto found = std::ranges::find(recipe.ingredients, "target", &Ingredient::name);
  return found == recipe.ingredients.end() ? "" : found->value;
}

Recipe with_target(Recipe recipe, const std::string& target) {
  std::ranges::find(recipe.ingredients, "target", &Ingredient::name)->value = target;
  recipe.digest = digest_of(recipe.ingredients);
  return recipe;
}

} // namespace kiln::rtc
