__global__ void two_barriers() {
  if (threadIdx.x >= 60) return;
  if (threadIdx.x < 16)
    __syncthreads(); // The first barrier.
  else
    __syncthreads(); // The second barrier.
}

__global__ void lanes_against_barrier() {
  if (threadIdx.x == 3) __syncwarp(); // One lane.
  __syncthreads();                    // The other threads.
}

__global__ void outside_mask() { __syncwarp(0xffff); }

__global__ void bad_width() { __shfl_sync(~0ULL, 1, 0, 12); }

__global__ void asserts() {
  __syncthreads();
  assert(blockIdx.x != 2 || threadIdx.x != 40);
}

__global__ void traps() {
  if (blockIdx.x == 1 && threadIdx.x == 5) __trap();
}
