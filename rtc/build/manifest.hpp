#pragma once

#include "rtc/build/tool.hpp"
#include "rtc/image/image_data.hpp"

// A manifest holds all that a build read, and the image that it made. If all of that is unchanged, a later build would
// make the same image, and so needs no plan. Whatever a build reads besides its request has to be recorded here.
namespace kiln::rtc {

/// A build's compilers and linkers, by their kind and `Tool::links`.
using Tools = std::map<std::pair<params::CompilerKind, bool>, Tool>;

/// Nothing if the request is not for a whole program.
[[nodiscard]] std::optional<Digest> manifest_key(const Request& request, bool assembly);

struct FinishedBuild {
  const Plan& plan;
  const Tools& tools;
  const std::vector<EntryId>& entries; ///< Of every product on the way.
  const detail::ImageData& image;
  const std::vector<Diagnostic>& notices;
};

/// Stores none if the build has read something that a manifest cannot check.
void store_manifest(Cache& cache, const Digest& key, const FinishedBuild& build);

struct RecalledBuild {
  std::shared_ptr<detail::ImageData> image{};
  std::vector<Diagnostic> notices{};
};

/// Gets each binary as soon as it is read, before anyone knows whether it is current. If it is, the
/// image holds that very object.
using BinaryHandler = std::function<void(std::shared_ptr<const Binary>)>;

/// Nothing unless there is a manifest and all in it holds.
[[nodiscard]] std::optional<RecalledBuild> recall_build(Cache& cache, const Digest& key, const Settings& settings,
                                                        const BinaryHandler& on_binary);

} // namespace kiln::rtc
