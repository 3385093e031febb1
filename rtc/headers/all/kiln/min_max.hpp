#pragma once

// For a prelude without <algorithm>. With their parameter packs, these yield to any other std::min and std::max.
namespace std {

template <class _Tp, class... _None, class = char[sizeof...(_None) == 0 ? 1 : -1]>
constexpr const _Tp& min(const _Tp& __a, const _Tp& __b, _None...) {
  return __b < __a ? __b : __a;
}
template <class _Tp, class... _None, class = char[sizeof...(_None) == 0 ? 1 : -1]>
constexpr const _Tp& max(const _Tp& __a, const _Tp& __b, _None...) {
  return __a < __b ? __b : __a;
}

} // namespace std
