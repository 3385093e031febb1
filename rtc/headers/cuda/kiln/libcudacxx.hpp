#pragma once

// What the built-in <type_traits>, <utility> and <algorithm> lack, from libcu++. Names are taken one by one: with a
// using-directive, `using namespace std` would make `sqrt` and `min` ambiguous.
#include <algorithm>

#ifdef KILN_CPLUSPLUS // libcu++ needs the standard that the compiler really has.
#undef __cplusplus
#define __cplusplus 201703L
#endif
#include <cuda/std/type_traits>
#include <cuda/std/utility>
#if __has_include(<cuda/std/algorithm>)
#include <cuda/std/algorithm>
#else
#include <cuda/std/__algorithm_>
#endif
#ifdef KILN_CPLUSPLUS
#undef __cplusplus
#define __cplusplus KILN_CPLUSPLUS
#endif

#include <kiln/offsetof.hpp>

namespace std {
namespace __cu = ::cuda::std;

// With the host's default alignment.
template <size_t _Size, size_t _Alignment = 16> using aligned_storage = __cu::aligned_storage<_Size, _Alignment>;
template <size_t _Size, size_t _Alignment = 16>
using aligned_storage_t = typename aligned_storage<_Size, _Alignment>::type;

using __cu::aligned_union, __cu::aligned_union_t, __cu::common_reference, __cu::common_reference_t,
    __cu::has_virtual_destructor, __cu::has_virtual_destructor_v, __cu::is_invocable_r, __cu::is_invocable_r_v,
    __cu::is_literal_type, __cu::is_member_function_pointer, __cu::is_member_function_pointer_v,
    __cu::is_member_object_pointer, __cu::is_member_object_pointer_v, __cu::is_nothrow_convertible,
    __cu::is_nothrow_convertible_v, __cu::is_nothrow_invocable, __cu::is_nothrow_invocable_v,
    __cu::is_nothrow_swappable, __cu::is_nothrow_swappable_v, __cu::is_pod, __cu::is_pod_v, __cu::is_swappable,
    __cu::is_swappable_v, __cu::is_swappable_with, __cu::is_swappable_with_v;

using __cu::in_place, __cu::in_place_index, __cu::in_place_index_t, __cu::in_place_t, __cu::in_place_type,
    __cu::in_place_type_t, __cu::move_if_noexcept, __cu::piecewise_construct, __cu::piecewise_construct_t;
#if __cplusplus >= 202002L
using __cu::in_range;
#endif

using __cu::adjacent_find, __cu::copy_backward, __cu::copy_if, __cu::find_end, __cu::find_first_of, __cu::for_each_n,
    __cu::generate, __cu::generate_n, __cu::includes, __cu::is_heap, __cu::is_heap_until, __cu::is_partitioned,
    __cu::is_permutation, __cu::is_sorted_until, __cu::lexicographical_compare, __cu::make_heap, __cu::merge,
    __cu::move_backward, __cu::next_permutation, __cu::partial_sort, __cu::partial_sort_copy, __cu::partition,
    __cu::pop_heap, __cu::prev_permutation, __cu::push_heap, __cu::remove, __cu::remove_copy, __cu::remove_copy_if,
    __cu::remove_if, __cu::replace, __cu::replace_copy, __cu::replace_copy_if, __cu::replace_if, __cu::reverse_copy,
    __cu::rotate, __cu::rotate_copy, __cu::search, __cu::search_n, __cu::set_difference, __cu::set_intersection,
    __cu::set_symmetric_difference, __cu::set_union, __cu::shift_left, __cu::shift_right, __cu::sort_heap,
    __cu::swap_ranges, __cu::unique, __cu::unique_copy;
template <class _In, class _Out> constexpr _Out move(_In __first, _In __last, _Out __to) {
  return __cu::move(__first, __last, __to);
}

template <class _It, class _Less = __less>
constexpr void nth_element(_It __first, _It __nth, _It __last, _Less __before = {}) {
  if (__nth != __last) __cu::partial_sort(__first, __nth + 1, __last, __before);
}
#if __cplusplus >= 202002L
// After `using namespace std`, this wins over both the compiler's and the one that a type of libcu++ brings along.
template <class _Tp>
  requires true
constexpr remove_reference_t<_Tp>&& move(_Tp&& __x) noexcept {
  return static_cast<remove_reference_t<_Tp>&&>(__x);
}
#endif

#define KILN_GIVES_A_PAIR(name)                                                                                        \
  template <class... _Args> constexpr auto name(_Args... __args) {                                                     \
    const auto __found = __cu::name(__args...);                                                                        \
    return std::make_pair(__found.first, __found.second);                                                              \
  }
KILN_GIVES_A_PAIR(equal_range)
KILN_GIVES_A_PAIR(minmax_element)
KILN_GIVES_A_PAIR(mismatch)
KILN_GIVES_A_PAIR(partition_copy)
#undef KILN_GIVES_A_PAIR

} // namespace std
