#pragma once

#include <kiln/export.hpp>

#include <utility>

namespace kiln::detail {

struct Access {
  template <class Public> static const auto& impl(const Public& object) { return *object.impl_; }
  template <class Public> static const auto& shared(const Public& object) { return object.impl_; }
  template <class Public, class Impl> static void replace(Public& object, Impl impl) { object.impl_ = std::move(impl); }
  template <class Public, class Impl> static Public make(Impl impl) { return Public(std::move(impl)); }
};

} // namespace kiln::detail
