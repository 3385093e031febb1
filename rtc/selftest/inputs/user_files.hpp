#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace kiln::selftest {

/// A file of the user's, and what its `// kiln: allow RULE` comments allow.
class UserFile {
public:
  UserFile(std::string shown, std::string_view text);

  /// Its path in messages.
  [[nodiscard]] const std::string& shown() const { return shown_; }
  [[nodiscard]] bool allows(std::string_view rule, int line) const;

private:
  std::string shown_;
  std::map<int, std::string> allowed_;
};

/// Tells the user's files from those of a toolkit or of kiln, by the path that line information gives.
class UserFiles {
public:
  enum class Others {
    foreign, ///< Only what was added is the user's.
    on_disk, ///< So is any file outside a CUDA toolkit and the system's headers. It is read if it is there.
  };

  explicit UserFiles(Others others = Others::foreign) : others_(others) {}

  void add(const std::string& path, const std::string& shown, std::string_view text);
  /// Null if it is not the user's.
  [[nodiscard]] const UserFile* find(const std::string& path);

private:
  Others others_;
  std::map<std::string, std::optional<UserFile>> files_;
};

} // namespace kiln::selftest
