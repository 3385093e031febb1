#include "rtc/selftest/inputs/sources.hpp"

#include "rtc/image/image_data.hpp"
#include "rtc/plan/key_fields.hpp"
#include "src/support/access.hpp"

namespace kiln::selftest {

ProgramSources::ProgramSources(const Program& program)
    : tree_(program), defaults_(params::sources_of(program).defaults, params::sources_of(program).text),
      user_files_(params::sources_of(program).application ? UserFiles::Others::on_disk : UserFiles::Others::foreign) {}

void ProgramSources::reach(const params::Kernel& kernel, const std::string& source,
                           const std::vector<std::string>& options) {
  const auto [closure, is_new] = closures_.try_emplace({source, options});
  if (is_new) {
    try {
      closure->second = tree_.closure(source, kernel.declared, options).files;
    } catch (const InputError&) {
      return; // The compile reports it.
    }
    for (const source::File* file : closure->second) user_files_.add(file->path, tree_.shown(file->path), file->text);
  }
  if (!closure->second.empty()) files_[kernel.name].insert(closure->second.begin(), closure->second.end());
}

void ProgramSources::reach(const params::Resolved& resolved) {
  for (const params::Kernel& kernel : resolved.kernels) {
    if (kernel.source.empty()) continue;
    reach(kernel, kernel.source, kernel.options);
    if (kernel.link)
      for (const params::LinkedSource& linked : *kernel.link) reach(kernel, linked.path, linked.options);
  }
}

void ProgramSources::reach(const Image& image) {
  for (const auto& binary : detail::Access::impl(image).binaries) {
    if (binary.compiled.provenance.discovered.empty()) continue;
    for (const std::string& path : rtc::names_after(rtc::file_field, binary.key.fields)) {
      const source::File* file = tree_.open(path);
      if (file == nullptr) continue;
      user_files_.add(file->path, tree_.shown(file->path), file->text);
      for (const std::string& kernel : binary.key.kernels) files_[kernel].insert(file);
    }
  }
}

} // namespace kiln::selftest
