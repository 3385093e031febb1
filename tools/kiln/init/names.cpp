#include "tools/kiln/init/names.hpp"

#include "src/params/names.hpp"
#include "src/source/lexer.hpp"
#include "src/support/text.hpp"
#include "tools/kiln/init/code.hpp"

#include <algorithm>
#include <regex>
#include <span>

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

FoundKernel kernel_from(const std::string& demangled, const source::Closure& files) {
  // A function among the template arguments comes with its parameters.
  static const std::regex function(R"(&\(([\w:]+)\([^()]*\)\))");
  const std::string text = std::regex_replace(demangled, function, "&$1");
  auto [name, parameters] = params::split_entry(text);
  if (constexpr std::string_view result = "void "; name.starts_with(result)) name.remove_prefix(result.size());
  FoundKernel kernel{.symbol = text, .entry = std::string(name)};
  kernel.other_entries = parameters ? Words{kernel.entry + "(" + std::string(*parameters) + ")"}
                                    : qualified_names(kernel.entry, files); // It is `extern "C"`.
  return kernel;
}

/// As both the compilers' line tables and the files spell it. Where PTX has an escape, a letter outside ASCII is lost.
std::string comparable(std::string_view path) {
  std::string text;
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (path[at] == '\\' && is_digit(path.substr(at + 1).empty() ? ' ' : path[at + 1]))
      at += 3;
    else if (static_cast<unsigned char>(path[at]) < 0x80)
      text += path[at];
  }
  return std::filesystem::path(text).lexically_normal();
}

/// The names that a line table may have for these files.
std::set<std::string> names_of(const source::Closure& files) {
  std::set<std::string> names;
  for (const source::File* file : files) {
    names.insert(comparable(file->path));
    for (const source::Directive& directive : file->scan.directives())
      if (const auto parts = split(directive.rest, '"');
          parts.size() == 3 && (directive.keyword == "line" || leading_number(directive.keyword) != 0))
        names.insert(comparable(parts[1]));
  }
  return names;
}

} // namespace

std::set<std::string> kernel_names(const Image& image) {
  std::set<std::string> names;
  for (const rtc::ListedKernel& kernel : kernels_in(image)) names.insert(kernel.name);
  return names;
}

std::vector<FoundKernel> own_kernels(const Image& image, std::set<std::string>& of_libraries) {
  const FilesOf files(image);
  std::set<std::string> of_others;
  for (const source::Closure& linked : std::span(files.sources).subspan(1)) of_others.merge(names_of(linked));
  for (const std::string& own : names_of(files.sources.front())) of_others.erase(own);

  const std::map<std::string, Launch> launches = launches_in(image);
  std::vector<FoundKernel> kernels;
  for (const auto& [symbol, name, file] : kernels_in(image)) {
    if (of_others.contains(comparable(file))) continue;
    FoundKernel kernel = kernel_from(name, files.sources.front());
    kernel.launches[image.settings().target().backend()] = launches.at(symbol);
    const std::string_view outermost = std::string_view(kernel.entry).substr(0, kernel.entry.find("::") + 2);
    if (!source::is_any(outermost, {"cub::", "thrust::", "rocprim::", "hipcub::"}))
      kernels.push_back(std::move(kernel));
    else if (!has(name, "::EmptyKernel<")) // Any use of CUB brings it.
      of_libraries.emplace(source::unqualified(kernel.entry));
  }
  return kernels;
}

} // namespace kiln::cli::init
