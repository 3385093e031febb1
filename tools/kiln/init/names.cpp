#include "tools/kiln/init/names.hpp"

#include "src/params/names.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <regex>

namespace kiln::cli::init {
namespace {

/// `name` with the namespaces around each place where it stands. They are guesses, for the compiler to try.
Words qualified_names(const std::string& name, const source::Closure& files) {
  Words names;
  for (const source::File* file : files) {
    if (!file->scan.names(name)) continue;
    Words scopes;
    std::optional<std::string> opening;
    for (const std::string_view word : source::tokenize(file->scan.code())) {
      if (word == "namespace") {
        opening.emplace();
      } else if (word == "{") {
        scopes.push_back(std::exchange(opening, {}).value_or(""));
      } else if (word == "}" || word == ";") {
        opening.reset();
        if (word == "}" && !scopes.empty()) scopes.pop_back();
      } else if (opening && starts_identifier(word[0])) {
        opening->append(word).append("::");
      } else if (const std::string whole = word == name ? join(scopes, "") + name : name;
                 whole != name && std::ranges::count(names, whole) == 0) {
        names.push_back(whole);
      }
    }
  }
  return names;
}

} // namespace

DraftKernel kernel_from(const std::string& demangled, const source::Closure& files) {
  // A function among the template arguments comes with its parameters.
  static const std::regex function(R"(&\(([\w:]+)\([^()]*\)\))");
  const std::string text = std::regex_replace(demangled, function, "&$1");
  auto [name, parameters] = params::split_entry(text);
  if (constexpr std::string_view result = "void "; name.starts_with(result)) name.remove_prefix(result.size());
  DraftKernel kernel{.symbol = text, .entry = std::string(name)};
  kernel.other_entries = parameters ? Words{kernel.entry + "(" + std::string(*parameters) + ")"}
                                    : qualified_names(kernel.entry, files); // It is `extern "C"`.
  return kernel;
}

} // namespace kiln::cli::init
