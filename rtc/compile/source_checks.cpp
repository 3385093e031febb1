#include "rtc/compile/source_checks.hpp"

#include "src/source/writes.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::rtc {
namespace {

/// Only `params::name` outside any `#if` is surely a use; the compiler finds the others.
void check_unset(const source::Tree& tree, const source::File& file, const params::Constant& constant) {
  const source::Scan& scan = file.scan;
  for (std::size_t at = scan.find(constant.name); at != std::string::npos; at = scan.find(constant.name, at + 1))
    if (scan.code().substr(0, at).ends_with("params::") && !scan.is_conditional(at))
      throw InputError(not_set(constant, tree.locate(file, at)));
}

bool is_surely_writable(const source::Closure& closure, const source::File& file, const source::Variable& variable) {
  if (variable.constant ||
      file.scan.is_conditional(static_cast<std::size_t>(variable.name.data() - file.scan.code().data())))
    return false;
  const auto has = [&](std::string_view word) { return closure.has_macro_for(variable.head, word); };
  return (variable.after_space != 0 || has("__device__")) && !has("const") && !has("__shared__");
}

} // namespace

void check_constants_are_set(const source::Tree& tree, const Unit& unit) {
  for (const params::Constant& constant : unit.view.resolved.constants)
    if (!constant.value)
      for (const source::File* file : *unit.closure) check_unset(tree, *file, constant);
}

Diagnostic not_set(const params::Constant& constant, const Location& use) {
  return {.where = use,
          .message = constant.key + " is used here, but it has no default and nothing has set it",
          .key = constant.key,
          .notes = {{constant.declared, "it is declared here; set it in an override file, with --set or with set()"}}};
}

std::optional<Diagnostic> split_state(const source::Tree& tree, const Unit& unit, const Output& output) {
  if (!unit.has_twins) return std::nullopt;
  const auto fault = [&](const source::File& file, std::size_t offset, const std::string& what) {
    const char* why = unit.is_shard ? "are many, and were split before its declaration was understood"
                                    : "differ in math, options, macros, compiler or what they link";
    const char* remedy = unit.is_shard ? "declare it plainly, as in `__device__ T name = value;`"
                                       : "give these kernels the same settings, or a source each";
    return Diagnostic{
        .where = tree.locate(file, offset),
        .message =
            fmt::format("kernels may write {} here, but the kernels of {} {}, so each would have a copy of its own",
                        what, tree.shown(unit.source().path), why),
        .kernels = unit.recipe.kernels,
        .notes = {{unit.first().declared,
                   fmt::format("{}; if kernels only read the variable, declare it __constant__", remedy)}}};
  };
  std::vector<std::string_view> variables;
  for (const OutputVariable& variable : output.variables)
    if (!variable.constant) variables.emplace_back(variable.name);
  std::vector<const source::Scan*> scans;
  for (const source::File* file : *unit.closure) {
    scans.push_back(&file->scan);
    // A compiler may drop a private variable that this binary only reads, or only writes.
    for (const source::Variable& variable : file->heads().variables)
      if (is_surely_writable(*unit.closure, *file, variable)) variables.push_back(variable.name);
  }
  for (const source::File* file : *unit.closure) {
    for (const std::string_view variable : variables) {
      const std::size_t offset = source::first_write(file->scan, source::unqualified(variable), scans);
      if (offset != std::string::npos) return fault(*file, offset, "the variable " + std::string(variable));
    }
    if (const std::size_t offset = file->heads().static_local; offset != std::string::npos)
      return fault(*file, offset, "a static variable");
  }
  // A library's variable, or a write that the text does not show. But for NVIDIA's, only a writable one is listed.
  const bool lists_constants = unit.view.settings.target().backend() == Backend::cuda;
  const bool has_libraries = !params::sources_of(unit.view.settings.program()).system_include_dirs.empty();
  for (const OutputVariable& variable : output.variables) {
    const auto declares_it = [&](const source::File* file) {
      return std::ranges::count(file->heads().variables, source::unqualified(variable.name), &source::Variable::name) !=
             0;
    };
    if (variable.written ||
        (has_libraries && !lists_constants && !variable.constant && std::ranges::none_of(*unit.closure, declares_it)))
      return fault(unit.source(), 0, "the variable " + variable.name);
  }
  return std::nullopt;
}

void drop_constants(const std::vector<const Unit*>& units, std::vector<OutputVariable>& variables) {
  std::vector<const source::File*> files;
  for (const Unit* unit : units) files.insert(files.end(), unit->closure->begin(), unit->closure->end());
  const std::string wrapper = units.front()->view.settings.program().name() + "::params::";
  std::erase_if(variables, [&](const OutputVariable& variable) {
    if (variable.written) return false;
    if (variable.name.starts_with(wrapper)) return true;
    const std::string_view name = source::unqualified(variable.name);
    const auto declares = [&](const source::File* file) {
      return std::ranges::any_of(file->outline().variables,
                                 [&](const source::Variable& own) { return own.name == name; });
    };
    if (std::ranges::any_of(files, declares)) return false;
    if (std::ranges::any_of(files, [&](const auto* file) { return file->outline().constants.contains(name); }))
      return true;
    for (const std::string_view prefix : {std::string_view("cuda::"),
                                          {"cub::"},
                                          {"thrust::"},
                                          {"std::"},
                                          {"cooperative_groups::"},
                                          {"nv::"},
                                          {"kiln::"},
                                          {"kiln_"}})
      if (variable.name.starts_with(prefix)) return true;
    return std::ranges::any_of(files, [&](const source::File* file) { return file->scan.names(name); }) &&
           std::ranges::none_of(files,
                                [&](const source::File* file) { return file->outline().mutable_words.contains(name); });
  });
}

Diagnostic why_not_built(const Settings& settings, std::string_view kernel) {
  const auto& kernels = params::resolve(settings).kernels;
  const std::string name(kernel);
  const auto found = std::ranges::find(kernels, name, &params::Kernel::name);
  Diagnostic diagnostic{.key = name, .kernels = {name}};
  if (found == kernels.end()) {
    diagnostic.where.file = params::sources_of(settings.program()).defaults;
    diagnostic.message = "there is no kernel '" + name + "'" + suggestion(name, settings.program().kernels());
    return diagnostic;
  }
  diagnostic.where = found->declared;
  if (found->source.empty())
    diagnostic.message = name + " has no \"source\", so it cannot be built";
  else if (!found->on_backend)
    diagnostic.message = fmt::format("{} is not built for {}: its \"backends\" leave out {}", name,
                                     settings.target().name(), name_of(settings.target().backend()));
  else
    diagnostic.message = name + " is not in this image: it was not asked for, or did not compile";
  return diagnostic;
}

} // namespace kiln::rtc
