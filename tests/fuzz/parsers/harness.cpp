#include "tests/fuzz/parsers/harness.hpp"

#include "src/support/system.hpp"

#include <cstdint>

const std::map<std::string_view, kiln::fuzz::Harness>& kiln::fuzz::harnesses() {
  static const std::map<std::string_view, Harness> all{{"defaults", defaults_file},
                                                       {"overrides", override_file},
                                                       {"expression", expression},
                                                       {"o2", o2_table},
                                                       {"matrix", matrix_market},
                                                       {"source", kernel_source},
                                                       {"edit", json_edit},
                                                       {"assembly", assembly},
                                                       {"elf", elf_file},
                                                       {"type", type_name},
                                                       {"stored", stored_bytes},
                                                       {"records", stored_json},
                                                       {"application", application_module}};
  return all;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const kiln::fuzz::Harness harness = [] {
    const auto named = kiln::fuzz::harnesses().find(kiln::environment("KILN_FUZZ").value_or(""));
    kiln::fuzz::require(named != kiln::fuzz::harnesses().end(), "KILN_FUZZ must name a folder of tests/fuzz/seeds");
    return named->second;
  }();
  harness({reinterpret_cast<const char*>(data), size});
  return 0;
}
