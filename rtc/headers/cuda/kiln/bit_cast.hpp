#pragma once

// Stands in for __builtin_bit_cast before NVRTC 12.3. It can make a constant of an infinity or a denormal, which have
// no clean literal; a NaN's bits cannot be had that way.

template <class To, class From> To kiln_no_constant_before_nvrtc_12_3(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class> constexpr int kiln_fraction_bits = 0;
template <> constexpr int kiln_fraction_bits<float> = 23;
template <> constexpr int kiln_fraction_bits<double> = 52;

#pragma nv_diagnostic push
#pragma nv_diag_suppress 39, 177, 222 // Division by zero, unused, out of range.
constexpr double kiln_infinity = 1.0 / 0.0;
#pragma nv_diagnostic pop

template <class To, class From> constexpr To kiln_bit_cast(const From& from) {
  if constexpr (kiln_fraction_bits<To> != 0 && kiln_fraction_bits<From> == 0 && !__is_class(From)) {
    if (__builtin_is_constant_evaluated()) {
      constexpr unsigned long long sign = 1ULL << (8 * sizeof(To) - 1);
      constexpr unsigned long long least_normal = 1ULL << kiln_fraction_bits<To>;
      constexpr To least = static_cast<To>(sizeof(To) == 4 ? 0x1p-149 : 0x1p-1074);
      const auto bits = static_cast<unsigned long long>(from);
      const unsigned long long size = bits & (sign - 1);
      if (size < least_normal || size == sign - least_normal) {
        const To value = size < least_normal ? static_cast<To>(size) * least : static_cast<To>(kiln_infinity);
        return (bits & sign) != 0 ? -value : value;
      }
    }
  }
  return kiln_no_constant_before_nvrtc_12_3<To>(from);
}

#define __builtin_bit_cast(To, from) ::kiln_bit_cast<To>(from)
