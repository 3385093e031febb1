#include "tools/embed/dependencies.hpp"

#include "src/support/text.hpp"

namespace kiln::embedding {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path / "").native().starts_with((folder / "").native());
}

std::string escaped(const fs::path& path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
}

} // namespace

Dependencies::Dependencies(const fs::path& home, const fs::path& out)
    : home_(fs::canonical(home)), out_(fs::weakly_canonical(out)) {}

void Dependencies::watch(const fs::path& real) {
  if (!is_within(real, out_)) watched_.insert(real);
}

// A folder's time moves when a name in it comes, goes or gets another meaning, however old the new file is.
void Dependencies::add(const fs::path& path) {
  fs::path at;
  for (const fs::path& name : path) {
    if (name.empty() || name == ".") continue;
    const fs::path next = name == ".." ? at.parent_path() : at / name;
    std::error_code error;
    const bool is_link = fs::is_symlink(next, error);
    const fs::path real = fs::canonical(next, error);
    // The folders above the project's, such as /tmp, change all the time.
    if (!at.empty() && (is_link || !is_within(home_, next))) watch(at);
    if (is_link && error != std::errc::too_many_symbolic_link_levels) add(at / fs::read_symlink(next));
    if (error) return;
    at = real;
  }
  watch(at);
}

std::string Dependencies::rule_for(const fs::path& target) const {
  std::string text = escaped(target) + ":";
  for (const fs::path& path : watched_) text += " \\\n  " + escaped(path);
  return text + "\n";
}

} // namespace kiln::embedding
