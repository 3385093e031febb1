#pragma once

// Eigen keeps the processor's cache sizes in a static local, which NVRTC cannot initialise. This makes that function a
// template that is never instantiated, and puts one with fixed sizes in its place. They only choose block sizes.
#define manage_caching_sizes(action, ...) KILN_EIGEN_##action, __VA_ARGS__)
#define KILN_EIGEN_GetAction kiln_cache_sizes(GetAction
#define KILN_EIGEN_SetAction kiln_cache_sizes(SetAction
#define KILN_EIGEN_Action                                                                                              \
  kiln_cache_sizes(Action action, long* l1, long* l2, long* l3) {                                                      \
    if (action == GetAction) *l1 = 1 << 15, *l2 = *l3 = 1 << 20;                                                       \
  }                                                                                                                    \
  template <class> void kiln_unused(Action
#include <Eigen/src/Core/products/GeneralBlockPanelKernel.h>
