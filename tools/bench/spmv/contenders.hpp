#pragma once

#include "tools/bench/spmv/plan.hpp"
#include "tools/bench/spmv/problem.hpp"

// A contender refers to its problem, which must outlive it.
namespace kiln::bench {

/// The kernels that a method launches.
[[nodiscard]] std::vector<std::string> kernels_of(const std::string& method);

/// Builds and uploads the method's tables.
[[nodiscard]] Contender kiln_contender(const Problem& problem, const Analysis& analysis, const Module& module,
                                       const std::string& method);

// These throw UnavailableError, saying what is missing.
/// One for each CSR algorithm, preprocessed; none for a matrix without nonzeros.
[[nodiscard]] std::vector<Contender> cusparse_contenders(const Problem& problem);
/// For a problem on the CPU back end, whose memory is the host's.
[[nodiscard]] Contender eigen_contender(const Problem& problem);

} // namespace kiln::bench
