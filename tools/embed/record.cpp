#include "tools/embed/record.hpp"

#include "rtc/cache/snapshot.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <algorithm>

namespace kiln::embedding {

using rtc::cache::Snapshot;

Record::Record(std::filesystem::path file, std::string arguments)
    : file_(std::move(file)), arguments_(std::move(arguments)) {}

std::string Record::stat_signature_of(const std::vector<std::string>& paths) const {
  return Snapshot::of_files(paths).stat_signature().then(arguments_).hex();
}

// The stat signature and the paths, with a zero byte between them.
bool Record::is_current() const {
  const std::string stored = read_file(file_).value_or("");
  const std::vector<std::string_view> words = split(stored, '\0');
  return words.front() == stat_signature_of({words.begin() + 1, words.end()});
}

void Record::store(const std::vector<std::string>& outputs) const {
  std::vector<std::string> paths(inputs_.begin(), inputs_.end());
  std::vector<std::string> present;
  std::ranges::copy_if(paths, std::back_inserter(present), [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
  });
  paths.insert(paths.end(), outputs.begin(), outputs.end());
  paths.insert(paths.begin(), stat_signature_of(paths));
  // A file that changed meanwhile may have been read before that.
  if (Snapshot::of_files(present).changed_after(start_)) paths.front().clear();
  write_file(file_, join(paths, std::string(1, '\0')));
}

} // namespace kiln::embedding
