#pragma once

#include "src/support/system.hpp"

// Writing a file so that readers see all of it or none, on NFS too.
namespace kiln {

enum class IfThere { replace, keep };

/// Fills the new file `temporary`, on which `file` is open, and moves it to `path`. Gives 0 or an errno, which is
/// EEXIST if another file was kept. The temporary file is gone either way.
[[nodiscard]] int publish(Descriptor file, const std::string& temporary, const std::string& path,
                          std::string_view bytes, IfThere existing);

/// Makes the folder and honours the umask. Throws Error.
void write_file(const std::filesystem::path& path, std::string_view bytes);
/// The same, but an unchanged file keeps its time, so that a build system has nothing to redo.
void update_file(const std::filesystem::path& path, std::string_view bytes);
/// The same, unless the file exists. Of all processes that try, one gets true.
bool create_file(const std::filesystem::path& path, std::string_view bytes);

} // namespace kiln
