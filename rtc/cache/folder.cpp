#include "rtc/cache/folder.hpp"

#include "src/support/input.hpp"
#include "src/support/places.hpp"
#include "src/support/publish.hpp"
#include "src/support/text.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <random>

namespace kiln::rtc::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> extensions{".kiln-entry", ".kiln-hash", ".kiln-claim", ".kiln-draft"};
constexpr std::string_view size_units = "KMGT";

bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool owned_by_us_or_root(const struct stat& status) { return status.st_uid == 0 || status.st_uid == ::geteuid(); }

bool make_folders(const fs::path& path, mode_t mode) {
  const auto make = [&] { return ::mkdir(path.c_str(), mode) == 0 || errno == EEXIST; };
  return make() || (errno == ENOENT && path.has_relative_path() && make_folders(path.parent_path(), mode) && make());
}

bool read_exactly(int fd, std::string& bytes) {
  for (std::size_t filled = 0; filled < bytes.size();) {
    const ssize_t got = ::read(fd, bytes.data() + filled, bytes.size() - filled);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    if (got > 0) filled += static_cast<std::size_t>(got);
  }
  return true;
}

Digest random_key() {
  std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  return {any(device), any(device)};
}

} // namespace

std::string file_name(Kind kind, const Digest& key, std::string_view suffix) {
  return key.hex().append(suffix.empty() ? "" : "-").append(suffix).append(extensions[static_cast<std::size_t>(kind)]);
}

std::optional<Kind> kind_of(std::string_view name) {
  constexpr std::size_t digits = 32;
  const std::size_t dot = name.find('.');
  if (dot == std::string_view::npos || dot < digits || !is_hex(name.substr(0, digits))) return std::nullopt;
  if (dot > digits && (name[digits] != '-' || !is_hex(name.substr(digits + 1, dot - digits - 1)))) return std::nullopt;
  for (std::size_t i = 0; i < extensions.size(); ++i)
    if (name.substr(dot) == extensions[i]) return static_cast<Kind>(i);
  return std::nullopt;
}

Folder::Folder(const fs::path& path, bool chosen) : chosen_(chosen) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error); // The application may change its folder later.
  path_ = error ? path : absolute;
}

std::string Folder::path_of(std::string_view name) const { return (path_ + '/').append(name); }

bool Folder::trusts(const struct stat& status) const {
  return chosen_ || (owned_by_us_or_root(status) && (status.st_mode & S_IWOTH) == 0);
}

std::string Folder::why_unsafe() const {
  if (chosen_) return "";
  struct stat status{};
  if (::stat(path_.c_str(), &status) == 0 && !trusts(status))
    return owned_by_us_or_root(status) ? "anyone may write to it" : "it belongs to another user";
  // Whoever can write to a folder above can swap this one, unless the sticky bit stops them.
  std::error_code ignored;
  for (fs::path above : {fs::path(path_), fs::weakly_canonical(path_, ignored)}) {
    while (above.has_relative_path()) {
      above = above.parent_path();
      if (::stat(above.c_str(), &status) == 0 && (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
        return "anyone may write to " + above.string();
    }
  }
  return "";
}

void Folder::make_private() const {
  struct stat status{};
  // A link leads to a folder that the user has chosen.
  if (!chosen_ && ::lstat(path_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && (status.st_mode & 0077U) != 0)
    ::chmod(path_.c_str(), status.st_mode & 07700U);
}

std::vector<std::string> Folder::names() const {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(path_.c_str()), ::closedir);
  if (!listing) return names;
  while (const dirent* item = ::readdir(listing.get()))
    if (kind_of(item->d_name)) names.emplace_back(item->d_name);
  return names;
}

std::optional<StoredFile> Folder::read(std::string_view name) const {
  Descriptor file = open_file(path_of(name), O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || !trusts(status)) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > 16 * input::mebibyte && size > input::bundle.most()) return std::nullopt;
  std::string bytes(size, '\0');
  if (!read_exactly(file.get(), bytes)) return std::nullopt;
  return StoredFile{std::move(file), std::move(bytes), file_time(status.st_mtim)};
}

Descriptor Folder::create(std::string_view name, int flags) const {
  // An entry holds code, and the values of override files that may be private.
  const mode_t allowed = chosen_ ? 0777 : 0700;
  const auto open = [&, path = path_of(name)] {
    return open_file(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | flags, allowed & 0666U);
  };
  Descriptor file = open();
  if (!file && errno == ENOENT && make_folders(path_, allowed)) return open();
  return file;
}

int Folder::publish(std::string_view name, std::string_view bytes) const {
  if (!within_file_size_limit(bytes.size())) return EFBIG;
  const std::string temporary = file_name(Kind::temporary, random_key());
  Descriptor file = create(temporary, O_EXCL);
  return file ? kiln::publish(std::move(file), path_of(temporary), path_of(name), bytes, IfThere::replace) : errno;
}

bool Folder::remove(std::string_view name) const { return ::unlink(path_of(name).c_str()) == 0 || errno == ENOENT; }

bool within_file_size_limit(std::uint64_t bytes) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

std::optional<Folder> own_folder(const CacheOptions& options) {
  if (!options.directory.empty()) return Folder(options.directory, true);
  if (const auto named = path_in_variable("KILN_CACHE_DIR")) return Folder(*named, true);
  // The XDG specification has relative paths ignored.
  if (const auto base = environment("XDG_CACHE_HOME"); base && base->starts_with('/'))
    return Folder(fs::path(*base) / "kiln", false);
  if (const auto home = environment("HOME"); home && home->starts_with('/'))
    return Folder(fs::path(*home) / ".cache/kiln", false);
  return std::nullopt;
}

std::vector<Folder> site_folders(const CacheOptions& options) {
  std::vector<fs::path> paths = options.site_directories;
  if (paths.empty()) paths = paths_in_variable("KILN_SITE_CACHE");
  std::vector<Folder> folders;
  for (const fs::path& path : paths)
    if (!path.empty()) folders.emplace_back(path, true);
  return folders;
}

std::uint64_t size_limit(const CacheOptions& options) {
  if (options.max_bytes != 0) return options.max_bytes;
  const auto text = environment("KILN_CACHE_SIZE");
  if (!text) return default_size_limit;
  const std::uint64_t bytes = parse_size(*text, "KILN_CACHE_SIZE");
  return bytes == 0 ? default_size_limit : bytes;
}

std::uint64_t parse_size(std::string_view text, std::string_view origin) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const std::string unit = lower_case(trim(text.substr(static_cast<std::size_t>(end - text.data()))));
  bool known = unit.empty() || unit == "b";
  for (std::size_t i = 0; i < size_units.size() && !known; ++i) {
    const std::string letter = lower_case(size_units.substr(i, 1));
    known = unit == letter || unit == letter + "b" || unit == letter + "ib";
    number *= 1024;
  }
  if (error != std::errc() || !known || std::signbit(number) || !(number < 0x1p62))
    throw InputError(fmt::format("{} is '{}', which is not a size such as 500M or 2G", origin, text));
  return static_cast<std::uint64_t>(number);
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double number = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; number >= 1024 && unit + 1 < size_units.size(); ++unit) number /= 1024;
  return fmt::format("{:.1f} {}iB", number, size_units[unit]);
}

} // namespace kiln::rtc::cache
