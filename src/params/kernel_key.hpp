#pragma once

#include <string>
#include <string_view>

namespace kiln::params {

/// `text` with all but letters and digits as single underscores.
[[nodiscard]] std::string identifier_from(std::string_view text);

/// A key as near to a kernel's C++ name as a key can be: `mix` for `void ns::mix(float*, int)`, and `each_main_lambda1`
/// for an instance with the first lambda of `main`. Override files store keys, so the rule stays as it is.
[[nodiscard]] std::string key_for(std::string_view name);

} // namespace kiln::params
