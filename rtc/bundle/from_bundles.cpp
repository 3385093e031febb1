#include "rtc/bundle/from_bundles.hpp"

#include "rtc/link/links.hpp"
#include "rtc/plan/ingredients.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using KernelSet = std::set<std::size_t>;

KernelSet kernels_of(const Product& product) {
  KernelSet kernels;
  for (const Unit* unit : product.units) kernels.insert(unit->kernels.begin(), unit->kernels.end());
  return kernels;
}

/// All kernels that the source had when this was packed.
KernelSet family_of(const Product& product) {
  KernelSet kernels = kernels_of(product);
  kernels.insert(product.units.front()->siblings.begin(), product.units.front()->siblings.end());
  return kernels;
}

class Matcher {
public:
  Matcher(Plan& plan, const std::vector<Bundle>& bundles) : plan_(plan), bundles_(bundles) {}

  std::vector<Product> run() && {
    for (const Unit& unit : plan_.units())
      if (!unit.relocatable) take_as_planned(unit);
    // All that a source lacks at once, since one binary may hold the kernels of several units.
    std::map<std::string, std::vector<const Unit*>> lacking;
    for (const Unit& unit : plan_.units())
      if (!served_.contains(unit.kernels.front())) lacking[unit.source_path].push_back(&unit);
    for (const auto& [source, units] : lacking)
      if (!cover(units) && units.size() > 1)
        for (const Unit* unit : units) cover({unit});
    return std::move(products_);
  }

private:
  void keep(Product product) {
    served_.merge(kernels_of(product));
    products_.push_back(std::move(product));
  }

  /// The quick way, which reads nothing of the bundle's other binaries.
  void take_as_planned(const Unit& unit) {
    for (const Bundle& bundle : bundles_) {
      Recipe recipe = unit.recipe;
      std::optional<Output> output = bundle.find(recipe);
      if (!output || plan_.extend(unit, fetched_for(unit, *output)) != &unit) continue;
      return keep({{&unit}, std::move(recipe), std::move(*output), true});
    }
  }

  /// The binary, if the present inputs would give its recipe when grouped as it was.
  std::optional<Product> match(const Bundle& bundle, const cache::Origin& origin) {
    std::optional<Output> output = bundle.output_of(origin);
    const Unit* first = output ? plan_.unit_of(origin.kernels.front()) : nullptr;
    if (first == nullptr) return std::nullopt;
    Product product{.output = std::move(*output), .cached = true};
    if (first->relocatable) {
      if (!match_link(origin, product)) return std::nullopt;
    } else {
      const Unit* unit =
          plan_.regroup(origin.kernels, names_after(sibling_ingredient, origin.ingredients),
                        names_after(launch_ingredient, origin.ingredients), fetched_for(*first, product.output));
      if (unit == nullptr) return std::nullopt;
      product.units = {unit};
      product.recipe = unit->recipe;
    }
    product.recipe = with_target(std::move(product.recipe), origin.target);
    return product.recipe.digest == digest_of(origin.ingredients) ? std::optional(std::move(product)) : std::nullopt;
  }

  bool match_link(const cache::Origin& origin, Product& product) {
    std::vector<const Unit*> units;
    for (const std::string& kernel : origin.kernels) {
      const Unit* unit = plan_.unit_of(kernel);
      if (unit == nullptr) return false;
      if (std::ranges::count(units, unit) == 0) units.push_back(unit);
    }
    // It may have been packed alone, and a kernel outside it would then get its own copy of a variable.
    for (const Unit& other : plan_.units())
      for (const Unit* object : Link({&other}).objects)
        if (std::ranges::count(units, &other) == 0 &&
            std::ranges::count(product.output.state, object->source().path) != 0)
          return false;

    const Link link(units);
    std::vector<const Unit*> objects;
    objects.reserve(link.objects.size());
    for (const Unit* object : link.objects)
      objects.push_back(plan_.extend(*object, fetched_for(*object, product.output)));
    product.recipe = link_recipe(objects);
    objects.resize(units.size());
    product.units = std::move(objects);
    return link.is_possible;
  }

  /// The first binary with this kernel that matches, and that `fits`.
  std::optional<Product> find(const Unit& unit, std::size_t kernel, const std::function<bool(const Product&)>& fits) {
    for (const Bundle& bundle : bundles_)
      for (const cache::Origin* origin : bundle.origins_with(unit.kernel(kernel).name, unit.recipe))
        if (std::optional<Product> product = match(bundle, *origin); product && fits(*product)) return product;
    return std::nullopt;
  }

  /// Takes binaries for all kernels of these units of one source, or none.
  bool cover(const std::vector<const Unit*>& units) {
    std::vector<Product> chosen;
    KernelSet covered = served_;
    // Kernels that were not packed as parts of one source may share a variable.
    const auto fits = [&](const Product& product) {
      return std::ranges::none_of(kernels_of(product), [&](std::size_t kernel) { return covered.contains(kernel); }) &&
             (chosen.empty() || product.units.front()->relocatable || family_of(product) == family_of(chosen.front()));
    };
    for (const Unit* unit : units) {
      for (const std::size_t kernel : unit->kernels) {
        if (covered.contains(kernel)) continue;
        std::optional<Product> product = find(*unit, kernel, fits);
        if (!product) return false;
        covered.merge(kernels_of(*product));
        chosen.push_back(std::move(*product));
      }
    }
    const auto is_torn = [&](const Unit& unit) {
      const auto count =
          std::ranges::count_if(unit.kernels, [&](std::size_t kernel) { return covered.contains(kernel); });
      return count != 0 && count != std::ssize(unit.kernels);
    };
    if (std::ranges::any_of(plan_.units(), is_torn)) return false;
    for (Product& product : chosen) keep(std::move(product));
    return true;
  }

  Plan& plan_;
  const std::vector<Bundle>& bundles_;
  std::vector<Product> products_;
  KernelSet served_;
};

} // namespace

std::vector<Product> take_from_bundles(Plan& plan, const std::vector<Bundle>& bundles) {
  return bundles.empty() ? std::vector<Product>() : Matcher(plan, bundles).run();
}

} // namespace kiln::rtc
