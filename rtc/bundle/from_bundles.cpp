#include "rtc/bundle/from_bundles.hpp"

#include "rtc/link/links.hpp"
#include "rtc/plan/ingredients.hpp"

#include <algorithm>

namespace kiln::rtc {
namespace {

using KernelSet = std::set<std::size_t>;

KernelSet kernels_of(const BuiltBinary& binary) {
  KernelSet kernels;
  for (const Unit* unit : binary.units) kernels.insert(unit->kernels.begin(), unit->kernels.end());
  return kernels;
}

/// All kernels that the source had when this was packed.
KernelSet family_of(const BuiltBinary& binary) {
  KernelSet kernels = kernels_of(binary);
  kernels.insert(binary.units.front()->siblings.begin(), binary.units.front()->siblings.end());
  return kernels;
}

class Matcher {
public:
  Matcher(Plan& plan, const std::vector<Bundle>& bundles) : plan_(plan), bundles_(bundles) {}

  std::vector<BuiltBinary> run() && {
    for (const Unit& unit : plan_.units())
      if (!unit.relocatable) take_as_planned(unit);
    // All that a source lacks at once, since one binary may hold the kernels of several units.
    std::map<std::string, std::vector<const Unit*>> lacking;
    for (const Unit& unit : plan_.units())
      if (!served_.contains(unit.kernels.front())) lacking[unit.source_path].push_back(&unit);
    for (const auto& [source, units] : lacking)
      if (!cover(units) && units.size() > 1)
        for (const Unit* unit : units) cover({unit});
    return std::move(binaries_);
  }

private:
  void keep(BuiltBinary binary) {
    served_.merge(kernels_of(binary));
    binaries_.push_back(std::move(binary));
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
  std::optional<BuiltBinary> match(const Bundle& bundle, const cache::Origin& origin) {
    std::optional<Output> output = bundle.output_of(origin);
    const Unit* first = output ? plan_.unit_of(origin.kernels.front()) : nullptr;
    if (first == nullptr) return std::nullopt;
    BuiltBinary binary{.output = std::move(*output), .cached = true};
    if (first->relocatable) {
      if (!match_link(origin, binary)) return std::nullopt;
    } else {
      const Unit* unit =
          plan_.regroup(origin.kernels, names_after(sibling_ingredient, origin.ingredients),
                        names_after(launch_ingredient, origin.ingredients), fetched_for(*first, binary.output));
      if (unit == nullptr) return std::nullopt;
      binary.units = {unit};
      binary.recipe = unit->recipe;
    }
    binary.recipe = with_target(std::move(binary.recipe), origin.target);
    return binary.recipe.digest == digest_of(origin.ingredients) ? std::optional(std::move(binary)) : std::nullopt;
  }

  bool match_link(const cache::Origin& origin, BuiltBinary& binary) {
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
            std::ranges::count(binary.output.state, object->source().path) != 0)
          return false;

    const Link link(units);
    std::vector<const Unit*> objects;
    objects.reserve(link.objects.size());
    for (const Unit* object : link.objects)
      objects.push_back(plan_.extend(*object, fetched_for(*object, binary.output)));
    binary.recipe = link_recipe(objects);
    objects.resize(units.size());
    binary.units = std::move(objects);
    return link.is_possible;
  }

  /// The first binary with this kernel that matches, and that `fits`.
  std::optional<BuiltBinary> find(const Unit& unit, std::size_t kernel,
                                  const std::function<bool(const BuiltBinary&)>& fits) {
    for (const Bundle& bundle : bundles_)
      for (const cache::Origin* origin : bundle.origins_with(unit.kernel(kernel).name, unit.recipe))
        if (std::optional<BuiltBinary> binary = match(bundle, *origin); binary && fits(*binary)) return binary;
    return std::nullopt;
  }

  /// Takes binaries for all kernels of these units of one source, or none.
  bool cover(const std::vector<const Unit*>& units) {
    std::vector<BuiltBinary> chosen;
    KernelSet covered = served_;
    // Kernels that were not packed as shards of one source may share a variable.
    const auto fits = [&](const BuiltBinary& binary) {
      return std::ranges::none_of(kernels_of(binary), [&](std::size_t kernel) { return covered.contains(kernel); }) &&
             (chosen.empty() || binary.units.front()->relocatable || family_of(binary) == family_of(chosen.front()));
    };
    for (const Unit* unit : units) {
      for (const std::size_t kernel : unit->kernels) {
        if (covered.contains(kernel)) continue;
        std::optional<BuiltBinary> binary = find(*unit, kernel, fits);
        if (!binary) return false;
        covered.merge(kernels_of(*binary));
        chosen.push_back(std::move(*binary));
      }
    }
    const auto is_torn = [&](const Unit& unit) {
      const auto count =
          std::ranges::count_if(unit.kernels, [&](std::size_t kernel) { return covered.contains(kernel); });
      return count != 0 && count != std::ssize(unit.kernels);
    };
    if (std::ranges::any_of(plan_.units(), is_torn)) return false;
    for (BuiltBinary& binary : chosen) keep(std::move(binary));
    return true;
  }

  Plan& plan_;
  const std::vector<Bundle>& bundles_;
  std::vector<BuiltBinary> binaries_;
  KernelSet served_;
};

} // namespace

std::vector<BuiltBinary> take_from_bundles(Plan& plan, const std::vector<Bundle>& bundles) {
  return bundles.empty() ? std::vector<BuiltBinary>() : Matcher(plan, bundles).run();
}

} // namespace kiln::rtc
