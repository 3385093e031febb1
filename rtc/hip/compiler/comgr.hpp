#pragma once

#include "src/support/library.hpp"

#include <string_view>

namespace kiln::rtc::hip {

/// AMD's code object manager, which holds the compiler that hiprtc drives. Its declarations are those of
/// <amd_comgr/amd_comgr.h>, versions 2 and 3. A target id is `gfx90a` or `gfx90a:xnack-`.
class Comgr {
public:
  explicit Comgr(const std::string& path) : library_(path) {}

  [[nodiscard]] bool knows(const std::string& target_id) const;
  [[nodiscard]] std::vector<std::string> architectures() const;
  /// In the form of `Binary::assembly`, for a code object with line tables.
  /// The instruction that computes a called function's address ends in ` ; SYMBOL`.
  [[nodiscard]] std::string disassemble(std::string_view code, const std::string& target_id) const;

  /// The steps of hiprtc's linker, which itself insists on a GPU. Each adds what it says to `log`, and gives nothing
  /// if it fails. The first optimises bitcode as one module, and gives an object file.
  [[nodiscard]] std::optional<std::string> generate(const std::vector<std::string_view>& bitcode,
                                                    const std::string& target_id, const std::vector<std::string>& flags,
                                                    std::string& log) const;
  [[nodiscard]] std::optional<std::string> link(std::string_view object, const std::string& target_id,
                                                std::string& log) const;

private:
  enum class Action { link_bitcode, generate_code, link_executable };

  [[nodiscard]] std::optional<std::string> act(Action action, const std::vector<std::string_view>& inputs,
                                               const std::string& target_id, const std::vector<std::string>& flags,
                                               std::string& log) const;

  Library library_;
};

} // namespace kiln::rtc::hip
