#pragma once

#include "rtc/application/keys.hpp"
#include "src/support/system.hpp"

#include <deque>
#include <mutex>
#include <set>

namespace kiln::rtc::application {

/// The device code of some files that one process loads. Each file's keys are its own, and a key that several files
/// have is one kernel.
class Files : public Application {
public:
  struct Part {
    Module module{};
    std::size_t file = 0;
  };

  /// Throws InputError.
  explicit Files(const std::vector<std::filesystem::path>& paths);

  /// Drops the kernels that are not `named`, unless a constant may change any. Adds each of `expected` that it lacks,
  /// as a kernel with no code.
  void restrict_to(const std::set<std::string>& named, const std::set<std::string>& expected);

  /// The target of a GPU as this application's code makes it: `sm_90a` for `sm_90`, if it was built for that.
  [[nodiscard]] Target as_run(const Target& gpu) const;
  [[nodiscard]] std::size_t modules() const { return parts_.size(); }
  [[nodiscard]] const Part& part(std::size_t module) const { return parts_.at(module); }
  /// For each file with a module that kiln cannot read, why, and the remedy.
  [[nodiscard]] const std::vector<Note>& unread() const { return unread_; }

  [[nodiscard]] std::optional<params::BuiltKernel> built(std::size_t kernel, const Target& target) const override;
  [[nodiscard]] params::Parameters parameters(std::size_t kernel, const Target& target) const override;
  [[nodiscard]] const BuiltModule* module(std::size_t index, const Target& target) const override;
  void replace(BuiltModule& module, std::size_t unit, std::string_view code) const override;

protected:
  [[nodiscard]] std::string_view bytes_of(std::size_t index) const { return mapped_.at(index).bytes(); }

private:
  void add_file(const std::filesystem::path& path, std::map<std::string, KeyedKernel>& by_key);

  std::deque<MappedFile> mapped_;
  std::vector<Part> parts_;
  std::vector<Note> unread_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::size_t, std::string>, std::optional<BuiltModule>> read_; ///< By target.
  mutable std::map<std::pair<std::size_t, std::string>, params::Parameters> parameters_;
};

} // namespace kiln::rtc::application
