#pragma once

#include <utility>

namespace std {

/// libcu++ works out its category from what it can do.
template <class _It> class reverse_iterator {
public:
  using iterator_type = _It;
  using reference = decltype(*std::declval<_It&>());
  using value_type = remove_cvref_t<reference>;
  using pointer = add_pointer_t<reference>;
  using difference_type = ptrdiff_t;

  constexpr reverse_iterator() : current() {}
  constexpr explicit reverse_iterator(_It __after) : current(__after) {}
  template <class _Other, class = enable_if_t<is_convertible_v<_Other, _It>>>
  constexpr reverse_iterator(const reverse_iterator<_Other>& __other) : current(__other.base()) {}

  constexpr _It base() const { return current; }
  constexpr reference operator*() const {
    _It __at = current;
    return *--__at;
  }
  constexpr pointer operator->() const { return __builtin_addressof(**this); }
  constexpr reference operator[](ptrdiff_t __n) const { return current[-__n - 1]; }

  constexpr reverse_iterator& operator++() { return --current, *this; }
  constexpr reverse_iterator& operator--() { return ++current, *this; }
  constexpr reverse_iterator operator++(int) { return reverse_iterator(current--); }
  constexpr reverse_iterator operator--(int) { return reverse_iterator(current++); }
  constexpr reverse_iterator& operator+=(ptrdiff_t __n) { return current -= __n, *this; }
  constexpr reverse_iterator& operator-=(ptrdiff_t __n) { return current += __n, *this; }

  friend constexpr reverse_iterator operator+(reverse_iterator __it, ptrdiff_t __n) { return __it += __n; }
  friend constexpr reverse_iterator operator+(ptrdiff_t __n, reverse_iterator __it) { return __it += __n; }
  friend constexpr reverse_iterator operator-(reverse_iterator __it, ptrdiff_t __n) { return __it -= __n; }
  friend constexpr ptrdiff_t operator-(reverse_iterator __a, reverse_iterator __b) { return __b.current - __a.current; }
  friend constexpr bool operator==(reverse_iterator __a, reverse_iterator __b) { return __a.current == __b.current; }
  friend constexpr bool operator<(reverse_iterator __a, reverse_iterator __b) { return __b.current < __a.current; }
  KILN_COMPARISONS(reverse_iterator)

protected:
  _It current;
};

} // namespace std
