#pragma once

#include "src/params/resolved.hpp"
#include "tests/support/support.hpp"

namespace kiln {

inline void PrintTo(const Value& value, std::ostream* out) {
  *out << value.text() << " (alternative " << value.data().index() << ")";
}

} // namespace kiln

namespace kiln::testing {

inline constexpr std::string_view sample_defaults = R"json({
  "format": 1, "name": "demo",
  "constants": {
    "sort_hits": true,
    "neighbours": {"default": 6, "min": 0, "max": 40, "doc": "Kept in shared memory."},
    "unroll": {"default": 4, "values": [1, 2, 3, 4, 8], "tune": true},
    "cut": {"type": "float", "default": 2.5},
    "row_x": {"type": "float[]", "default": [85.2, 86.0]},
    "storage": {"type": "type", "default": "float", "values": ["float", "unsigned short"]},
    "mode": {"type": "enum", "default": "scan", "values": ["scan", "sorted"]},
    "rows": {"default": 152, "fixed": true},
    "chunks": "40 / unroll"
  },
  "kernels": {
    "find": {
      "source": "find.cu", "entry": "demo::find<float, 2>",
      "threads": {"default": 256, "min": "warp_size", "step": "warp_size", "tune": true},
      "min_blocks": 2, "constants": {"items": 4, "tile": "threads * items"},
      "budget": {"registers": 64, "fp64": false}
    },
    "decode": {"source": "decode.cu", "threads": "warp_size", "blocks": "8 * sm_count"},
    "gather": {"threads": "find.threads"},
    "blur": {"source": "blur.cu", "threads": [32, 8], "items_per_thread": [4, 1], "backends": ["cuda", "hip"]}
  },
  "asserts": [{"that": "40 % unroll == 0", "message": "unroll must divide the cap"}],
  "selftest": {"targets": ["sm_90", "gfx906"]},
  "targets": {"hip": {"unroll": 2}, "gfx906": {"find.threads": 960, "find.min_blocks": 1}}
})json";

inline Settings sample(std::string_view target = "sm_90") {
  return {Program::from_text(sample_defaults, "demo.json"), Target(target)};
}

/// A program "p.json" whose root holds `members` on its first line.
inline Program program_with(const std::string& members) {
  return Program::from_text(R"({"name": "p", )" + members + "}", "p.json");
}

inline Settings settings_with(const std::string& members, std::string_view target = "sm_90") {
  return {program_with(members), Target(target)};
}

inline Settings constants(const std::string& members) { return settings_with(R"("constants": {)" + members + "}"); }

/// With one kernel, `k`.
inline Settings kernel(const std::string& members, std::string_view target = "sm_90") {
  return settings_with(R"("kernels": {"k": {)" + members + "}}", target);
}

/// The text of the InputError that `action` throws.
template <class Action> std::string refusal(Action&& action) {
  return thrown<InputError>(std::forward<Action>(action)).what();
}

/// Why settings do not pass `check`; empty if they do.
inline std::string objection(const Settings& settings) {
  try {
    settings.check();
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

/// Every value, without where it came from.
inline std::string values_of(const Settings& settings) {
  std::string text;
  for (const Parameter& parameter : settings.parameters())
    text += parameter.name + " " + parameter.type + " " + (parameter.value ? parameter.value->text() : "-") + "\n";
  return text;
}

} // namespace kiln::testing
