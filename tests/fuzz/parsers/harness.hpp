#pragma once

#include <kiln/error.hpp>

#include <map>
#include <stdexcept>
#include <string_view>
#include <type_traits>

// A harness gives any bytes to one parser. An exception that escapes it is a find, as a crash is.
namespace kiln::fuzz {

using Harness = void (*)(std::string_view bytes);

/// By the name of their folder of seeds.
[[nodiscard]] const std::map<std::string_view, Harness>& harnesses();

inline void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

/// Whether `action` took its input. It may refuse it with an E alone.
template <class E = InputError, class Action> bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const E& error) {
    if constexpr (std::is_base_of_v<Error, E>) require(!error.diagnostic().message.empty(), "a refusal says why");
    return false;
  }
}

// What people write.
void defaults_file(std::string_view bytes);
void override_file(std::string_view bytes);
void expression(std::string_view bytes);
void o2_table(std::string_view bytes);
void matrix_market(std::string_view bytes);
void kernel_source(std::string_view bytes);
void json_edit(std::string_view bytes);

// What compilers write.
void assembly(std::string_view bytes);
void elf_file(std::string_view bytes);
void application_module(std::string_view bytes);
void type_name(std::string_view bytes);

// What kiln and other tuners store.
void stored_bytes(std::string_view bytes);
void stored_json(std::string_view bytes);

} // namespace kiln::fuzz
