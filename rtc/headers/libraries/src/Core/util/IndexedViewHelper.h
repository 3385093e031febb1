#pragma once

// Eigen 3.4 initialises two empty objects at run time. `lastp1` is only declared, and its old name `end` is left out.
#if EIGEN_WORLD_VERSION == 3 && EIGEN_MAJOR_VERSION == 4
#define lastp1(...)                                                                                                    \
  *kiln_lastp1;                                                                                                        \
  extern const internal::remove_all<decltype(kiln_lastp1)>::type lastp1
#define end                                                                                                            \
  *kiln_end;                                                                                                           \
  template <class> const end_t kiln_unused
#endif
#include <Eigen/src/Core/util/IndexedViewHelper.h>
#undef lastp1
#undef end

// Eigen pastes this name together from `pow`, which the prelude renames.
#define scalar___kiln_pow_op scalar_pow_op
