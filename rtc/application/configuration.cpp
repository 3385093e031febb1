#include "rtc/application/configuration.hpp"

#include "src/json/encoding.hpp"
#include "src/params/defaults.hpp"
#include "src/params/kernel_key.hpp"
#include "src/params/names.hpp"
#include "src/source/lexer.hpp"
#include "src/support/access.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::rtc::application {
namespace {

void add_words(const json::Node& node, std::set<std::string>& words) {
  std::string text = node.key + ' ' + node.text;
  std::ranges::replace_if(text, [](char c) { return !continues_identifier(c); }, ' ');
  for (const std::string_view word : split(text, ' ')) words.emplace(word);
  for (const json::Node& child : node.children) add_words(child, words);
}

/// From `"mix.threads": 128` and from `"mix": {...}`. The reader says what is wrong with any other key.
void add_kernels(const params::Document& document, const json::Node* section,
                 std::map<std::string, Location>& kernels) {
  if (section == nullptr) return;
  for (const json::Node& member : section->children) {
    const std::string head(split(member.key, '.').front());
    if ((head != member.key || member.kind == json::Kind::object) && params::kernel_name_fault(head).empty() &&
        !source::is_any(head, {"constants", "kernels", "set", "targets"}))
      kernels.try_emplace(head, document.at_key(member));
  }
}

} // namespace

void Configuration::add(const std::filesystem::path& file, std::string_view bytes) {
  digest_ = digest_.then(file.string()).then(bytes);
  File added{file, {bytes, file}};
  const json::Node* application = added.document.root().find("application");
  if (application == nullptr) return overrides_.push_back(std::move(added));
  if (defaults_)
    params::refuse(added.document.at_key(*application), "application",
                   "an application has one defaults file, and " + defaults_->path.string() + " is one too");
  (void)added.document.string(*application);
  defaults_ = std::move(added);
}

void Configuration::hold(const std::filesystem::path& file, std::string_view bytes) {
  if (defaults_ && defaults_->document.text() != bytes)
    throw InputError(Diagnostic{
        .where = {defaults_->path},
        .message = "the application holds its own defaults, from " + file.string() +
                   ", and these differ; build it again with these, or put the values into an override file"});
  defaults_ = File{file, {bytes, file}};
  is_held_ = true;
}

std::filesystem::path Configuration::application() const {
  return defaults_ && !is_held_ ? defaults_->path.parent_path() / defaults_->document.root().find("application")->text
                                : "";
}

std::set<std::string> Configuration::words() const {
  std::set<std::string> words;
  if (defaults_) add_words(defaults_->document.root(), words);
  for (const File& file : overrides_) add_words(file.document.root(), words);
  return words;
}

std::map<std::string, Location> Configuration::kernels() const {
  std::map<std::string, Location> kernels;
  const auto add_file = [&](const params::Document& document, const char* section) {
    add_kernels(document, document.root().find(section), kernels);
    if (const json::Node* targets = document.root().find("targets"))
      for (const json::Node& selector : targets->children) add_kernels(document, &selector, kernels);
  };
  if (defaults_ && !is_held_) add_file(defaults_->document, "kernels");
  for (const File& file : overrides_) add_file(file.document, "set");
  if (const json::Node* entries = is_held_ ? defaults_->document.root().find("kernels") : nullptr)
    for (const json::Node& entry : entries->children) kernels.erase(entry.key);
  return kernels;
}

Program Configuration::program(std::shared_ptr<const Files> files) const {
  const std::filesystem::path path = defaults_ ? defaults_->path : std::filesystem::path(files->file);
  const std::string stem = params::identifier_from(split(path.filename().native(), '.').front());
  const std::string name = params::identifier_fault(stem).empty() && stem != "std" ? stem : "application";
  return detail::Access::make<Program>(params::read_defaults(
      defaults_ ? defaults_->document.text() : R"({"name": ")" + name + "\"}",
      {.defaults = path, .folder = std::filesystem::absolute(path).parent_path(), .application = std::move(files)}));
}

Settings Configuration::settings(const Program& program, const Target& target) const {
  Settings settings(program, static_cast<const Files*>(Application::of(program))->as_run(target));
  for (const File& file : overrides_) settings.apply_text(file.document.text(), file.path.string());
  return settings;
}

} // namespace kiln::rtc::application
