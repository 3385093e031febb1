#include "tools/embed/dependencies.hpp"

#include "src/support/digest.hpp"
#include "src/support/text.hpp"

#include <algorithm>
#include <utility>

namespace kiln::embedding {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path / "").native().starts_with((folder / "").native());
}

/// Make, Ninja and CMake agree on how to spell these.
bool is_plain(const fs::path& path) {
  return std::ranges::all_of(path.native(),
                             [](char c) { return continues_identifier(c) || has("/.-+ ", std::string_view(&c, 1)); });
}

std::string escaped(const fs::path& path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
}

} // namespace

Dependencies::Dependencies(const fs::path& home, const fs::path& out)
    : home_(fs::canonical(home)), out_(fs::weakly_canonical(out)) {}

void Dependencies::watch(const fs::path& real) {
  if (real.has_relative_path() && !is_within(real, out_)) watched_.insert(real);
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
  const fs::path links = target.parent_path() / "watched";
  fs::remove_all(links);
  std::string text = escaped(target) + ":";
  for (fs::path path : watched_) {
    if (!is_plain(path)) { // The tools follow a link, whose name is ours to choose.
      const fs::path link = links / Digest::of(path.native()).hex();
      fs::create_directory(links);
      fs::create_symlink(std::exchange(path, link), link);
    }
    text += " \\\n  " + escaped(path);
  }
  return text + "\n";
}

} // namespace kiln::embedding
