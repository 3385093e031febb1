// A histogram that is too large for one block's shared memory, but fits a cluster's.
#include <cooperative_groups.h>
#include <histogram/params.hpp>

namespace P = histogram::params;

__global__ void KILN_BOUNDS(P::in_global) in_global(const unsigned* values, int n, unsigned* counts) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&counts[values[i]], 1);
}

__global__ void KILN_BOUNDS(P::in_cluster) in_cluster(const unsigned* values, int n, unsigned* counts) {
  constexpr int share = P::bins / P::in_cluster::cluster;
  extern __shared__ unsigned own[];
  const auto cluster = cooperative_groups::this_cluster();
  for (int bin = threadIdx.x; bin < share; bin += blockDim.x) own[bin] = 0;
  cluster.sync();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(cluster.map_shared_rank(own, values[i] / share) + values[i] % share, 1);
  cluster.sync();
  for (int bin = threadIdx.x; bin < share; bin += blockDim.x)
    if (own[bin] != 0) atomicAdd(&counts[cluster.block_rank() * share + bin], own[bin]);
}
