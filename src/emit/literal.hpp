#pragma once

#include <kiln/value.hpp>

namespace kiln::emit {

/// The oldest that has to take the text. An application's own build may ask for no more than C++14.
enum class Standard { cpp14, cpp17 };

/// A number or a bool as a C++ constant with the same type and bits, in any locale. An array is a braced list,
/// and a string comes back as it is.
[[nodiscard]] std::string literal(const Value& value, Standard standard = Standard::cpp17);

/// The C++ type of a number, or of an array's elements.
[[nodiscard]] std::string_view element_type(const Value& value);

} // namespace kiln::emit
