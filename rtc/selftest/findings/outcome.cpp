#include "rtc/selftest/findings/outcome.hpp"

namespace kiln::selftest {

Outcome outcome_of(const Compilation& compilation) {
  Outcome outcome;
  try {
    outcome.image = compilation.partial();
    (void)compilation.get();
  } catch (const UnavailableError&) {
    throw;
  } catch (const Error& error) {
    outcome.errors = error.diagnostics();
  }
  return outcome;
}

} // namespace kiln::selftest
