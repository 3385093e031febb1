#pragma once

#include "rtc/application/module.hpp"
#include "rtc/recompile/command.hpp"

// What `kiln compile` adds to an object, so that the application can compile its source again.
namespace kiln::rtc::recompile {

struct Record {
  struct File {
    std::string path{}; ///< Absolute, as the compiler opened it.
    std::string real{}; ///< With no link in it.
    Digest text{};
  };

  /// The source with one target's defaults.
  struct Version {
    std::string target{};
    std::vector<std::string> values{}; ///< Of `reads`.
    Digest ir{};                       ///< By which its module is known. Zero if it has no device code.
    std::vector<application::Shape> registered{};

    /// Whether the GPU takes its device code, if there is none that suits it better.
    [[nodiscard]] bool may_run_on(const Target& gpu) const;
  };

  std::string defaults_name{};
  Digest defaults{};
  Command command{};
  std::string generated{};     ///< The folder of kiln's headers.
  std::string architectures{}; ///< nvcc's list.
  std::vector<std::string> include_folders{};
  std::vector<File> files{};        ///< The source and its headers, but for the compiler's own.
  std::vector<std::string> reads{}; ///< The keys of all values that it may read.
  std::vector<Version> versions{};  ///< They have the same host code.
  std::string path_hash{};          ///< nvcc's, in the names that are private to it.
  Digest host_code{};
};

/// A linker joins these from all objects. Each piece is a header and a zstd frame.
inline constexpr std::string_view record_section = "kiln_sources";

[[nodiscard]] std::string piece_of(const Record& record);
[[nodiscard]] std::string piece_of(std::string_view text);

/// The pieces in a linked file's section, as views into it.
class Pieces {
public:
  /// Gives the records. Throws Error if they are damaged or of another format.
  [[nodiscard]] std::vector<Record> add(std::string_view section);
  /// Throws Error.
  [[nodiscard]] std::string text(const Digest& digest) const;

private:
  std::map<Digest, std::string_view> texts_;
};

[[nodiscard]] Digest digest_of(const Record& record);

} // namespace kiln::rtc::recompile
