#pragma once

#include <string>
#include <string_view>

// A kernel's real signature reaches the host as the mangled name of a template instance, its probe.
namespace kiln::rtc {

/// The C++ that defines the probe template. It follows the user's source, and includes nothing.
[[nodiscard]] std::string_view probe_definitions();

/// The instance for a kernel whose address has the type `pointer`, as `JobKernel::probe` takes it. Its mangled name
/// holds `digest` as text.
[[nodiscard]] std::string probe_for(std::string_view pointer, std::string_view digest);
/// What must follow `probe_definitions()` for that digest to be declared.
[[nodiscard]] std::string probe_digest_declaration(std::string_view digest);

/// "void(const Hit*, int*, int)". Runs for each kernel on a warm start.
[[nodiscard]] std::string signature_text(std::string_view probe_symbol);

} // namespace kiln::rtc
