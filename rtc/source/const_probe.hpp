#pragma once

#include "rtc/toolchain/requests.hpp"
#include "src/source/tree.hpp"
#include "src/support/edits.hpp"

namespace kiln::rtc {

/// PTX does not show which variables are const. This adds code to an inspection whose symbols give the answer.
class ConstProbe {
public:
  /// For those of the uses that may be of a constant, and for all static locals.
  ConstProbe(const std::vector<Use>& uses, const ConstantNames& names);

  [[nodiscard]] static bool may_be_const(const Use& use, const ConstantNames& names);
  [[nodiscard]] static bool is_static_local(const Use& use);

  /// To go before and after the source.
  [[nodiscard]] static std::string_view opening();
  [[nodiscard]] std::string ending() const;
  /// A static local has no name outside its function, so each is probed where it is declared.
  [[nodiscard]] static std::vector<Edit> edits_for(const source::File& file);

  /// Takes out the variables that the compiler found const and without a mutable member, and the probe's own.
  void drop_const(const Inspection& answer, std::vector<Use>& uses) const;

private:
  std::vector<std::string> globals_;
};

} // namespace kiln::rtc
