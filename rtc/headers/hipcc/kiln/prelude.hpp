#pragma once

// 0 waves means none.
#define KILN_BOUNDS_OF(threads, waves)                                                                                 \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
