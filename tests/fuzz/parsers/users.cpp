#include "rtc/cpu/compiler/bounds.hpp"
#include "rtc/cpu/compiler/dialect.hpp"
#include "rtc/hip/compiler/dialect.hpp"
#include "rtc/tune/output/json_edit.hpp"
#include "src/expr/expression.hpp"
#include "src/json/encoding.hpp"
#include "src/json/reader.hpp"
#include "src/params/resolved.hpp"
#include "src/source/outline.hpp"
#include "tests/fuzz/parsers/harness.hpp"
#include "tools/bench/matrix/market.hpp"
#include "tools/import/o2.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kiln::fuzz {

void defaults_file(std::string_view bytes) {
  accepts([&] {
    const DecodedText decoded = decode_text(bytes, "f");
    const Program program = Program::from_text(bytes, "/f");
    require(decode_text(encode_text(decoded.text, decoded.encoding), "f").text == decoded.text, "text is kept");
    const Settings settings(program,
                            Target(bytes.size() % 2 == 0 ? "sm_90" : "gfx906").with_device_name("NVIDIA H100"));
    (void)settings.parameters();
    (void)params::value_notes(settings, params::keys_read(settings));
    const params::Resolved& resolved = params::resolve(settings);
    for (std::size_t i = 0; i < resolved.kernels.size(); ++i) {
      const params::Kernel& kernel = resolved.kernels[i];
      require(kernel.entry.find_first_of(";{}#\"'/\\\n") == std::string::npos, "an entry is only a name");
      require(!kernel.on_backend || (kernel.block_size() >= 1 && params::blocks_for(settings, i, 132) >= 0),
              "a kernel can be launched");
    }
  });
}

/// The input serves as an override file, as a --set flag and as a target's name.
void override_file(std::string_view bytes) {
  constexpr std::string_view defaults = R"({"name": "p",
    "constants": {"b": true, "n": {"default": 4, "min": 0, "max": "8 * warp_size", "step": 2}, "q": "40 / n", "f": 2.5,
                  "a": [1, 2], "u": {"type": "uint64"}, "m": {"type": "enum", "default": "x", "values": ["x", "y"]}},
    "kernels": {"k": {"threads": [32, {"default": 2, "max": 8}], "blocks": "n * sm_count", "constants": {"i": "threads"}},
                "l": {"threads": {"default": [8, {"default": 4, "fixed": true}], "values": [32, [16, "n"]]}}},
    "asserts": ["k.i % n == 0"]})";
  static const Settings base(Program::from_text(defaults, "/p"), Target("gfx90a:xnack+").with_device_name("MI210"));
  accepts([&] { require(Target(Target(bytes).name()) == Target(bytes), "a target's name gives that target"); });

  Settings settings = base;
  if (!accepts([&] { bytes.starts_with('{') ? settings.apply_text(bytes) : settings.apply_assignment(bytes); }))
    require(&params::resolve(settings) == &params::resolve(base), "a refused layer changes nothing");
  accepts([&] {
    (void)settings.parameters();
    require(params::resolve(settings).kernels[1].threads[1] == 4, "a fixed extent stays");
    require(params::blocks_for(settings, 0, 104) >= 0, "a grid is not negative");
  });
}

void expression(std::string_view bytes) {
  using Range = std::numeric_limits<std::int64_t>;
  constexpr std::array<std::int64_t, 4> values{0, -1, Range::min(), Range::max()};
  try {
    const expr::Expression parsed = expr::parse(
        bytes, [](std::string_view name) { return expr::Node{.op = expr::Op::variable, .value = name.front() % 4}; });
    const std::string code = expr::to_cpp(parsed, [](std::size_t) { return "v"; });
    for (const char* harmful : {";", "{", "#", "\"", "//", "/*", "--", "++", "\n"})
      require(code.find(harmful) == std::string::npos, "an expression stays one in C++");
    require(expr::evaluate(parsed, [&](std::size_t index) { return values.at(index); }).has_value(), "it has a value");
  } catch (const expr::Fault& fault) {
    require(*fault.what() != '\0', "a refusal says why");
  }
}

void o2_table(std::string_view bytes) {
  accepts([&] { require(!o2::import_table(bytes, "t", "o2").defaults.empty(), "a table gives a file"); });
}

void matrix_market(std::string_view bytes) {
  constexpr int most = 10'000; // A larger size is no different, and only takes memory.
  accepts([&] {
    const bench::Csr matrix = bench::parse_matrix_market(bytes, "m.mtx", most);
    require(std::ssize(matrix.offsets) == matrix.rows + 1 && std::ranges::is_sorted(matrix.offsets) &&
                std::ssize(matrix.indices) == matrix.nonzeros() && matrix.values.size() == matrix.indices.size(),
            "the arrays fit each other");
    for (int row = 0; row < matrix.rows; ++row)
      for (int at = matrix.offsets[row], previous = -1; at < matrix.offsets[row + 1]; previous = matrix.indices[at++])
        require(matrix.indices[at] > previous && matrix.indices[at] < matrix.columns &&
                    std::isfinite(matrix.values[at]),
                "a row is sorted, in range and finite");
  });
}

void kernel_source(std::string_view bytes) {
  const source::Scan scan(bytes);
  const std::string_view code = scan.code();
  require(code.size() == bytes.size(), "offsets are kept");
  for (const source::Directive& directive : scan.directives()) {
    require(directive.begin < directive.end && directive.end <= code.size(), "a directive is in the file");
    (void)directive.macro();
    (void)scan.is_conditional(directive.begin);
  }
  for (const source::Function& function : source::Outline(scan).functions)
    require(code.at(function.opens.front()) == '{' && code.at(function.closes.back()) == '}', "a body is in braces");
  (void)source::unqualified(bytes);
  const auto lines = [](std::string_view text) { return std::ranges::count(text, '\n'); };
  require(lines(rtc::cpu::with_bound_markers(rtc::cpu::adapt_source(bytes))) == lines(bytes) &&
              lines(rtc::hip::with_plain_kernels({{"k.cu", std::string(bytes)}}).at(0).text) == lines(bytes),
          "an edited source keeps its line numbers");
}

void json_edit(std::string_view bytes) {
  std::string text;
  if (!accepts([&] { (void)json::parse(text = decode_text(bytes, "f").text, "f"); })) return;
  if (!accepts([&] { text = tuning::with_member(text, "f", {"targets", "cpu", "n"}, "77"); })) {
    const json::Node root = json::parse(text, "f");
    const json::Node* targets = root.find("targets");
    require(root.kind != json::Kind::object ||
                (targets != nullptr && (targets->kind != json::Kind::object || targets->find("cpu") != nullptr)),
            "a missing object is made");
    return;
  }
  // Neither may throw: the edit left JSON, with objects along the path.
  const json::Node root = json::parse(tuning::with_member(text, "f", {"targets", "cpu", "k.threads.y"}, "2"), "f");
  const json::Node* member = &root;
  for (const char* key : {"targets", "cpu", "n"}) member = member != nullptr ? member->find(key) : nullptr;
  require(member != nullptr && member->text == "77", "the member is set");
}

} // namespace kiln::fuzz
