__device__ int rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

__global__ void visit(int* visits) {
  const dim3 grid = gridDim;
  const uint3 block = blockIdx;
  visits[(block.x + grid.x * (block.y + grid.y * block.z)) * 30 + rank_in_block()] += 1;
}

__global__ void last_of_wide_grid(int* blocks) {
  if (blockIdx.x + 1 < gridDim.x) return;
  if (threadIdx.x == 999) *blocks = blockIdx.x + 1;
}

__global__ void rotate(int* values) {
  __shared__ int ring[1024];
  int& mine = values[blockIdx.x * 1024 + rank_in_block()];
  for (int round = 0; round < 3; ++round) {
    ring[rank_in_block()] = mine;
    __syncthreads();
    mine = ring[(rank_in_block() + 1) % 1024];
    __syncthreads();
  }
}

__global__ void rotate_global(int* __restrict__ values) {
  const int first = values[0];
  __syncthreads();
  if (threadIdx.x == 95) values[0] = first + 1;
  __syncthreads();
  assert(values[0] == first + 1);
}

/// Every third block waits, and only with its middle threads.
__global__ void sometimes_wait(int* visits) {
  __shared__ int last;
  const int block = blockIdx.x + gridDim.x * blockIdx.y;
  visits[block * 100 + threadIdx.x] += 1;
  if (block % 3 != 1 || threadIdx.x < 10 || threadIdx.x >= 80) return;
  if (threadIdx.x == 79) last = block;
  __syncthreads();
  assert(last == block && block == blockIdx.x + gridDim.x * blockIdx.y);
}

__global__ void vote_at_barrier() {
  assert(__syncthreads_count(threadIdx.x % 4 == 0) == 25);
  assert(__syncthreads_or(threadIdx.x == 99) && !__syncthreads_or(false));
  assert(__syncthreads_and(7) && !__syncthreads_and(threadIdx.x != 99));
}

extern __shared__ __align__(16) unsigned char bytes[];

namespace outer {
template <class T> __global__ void dynamic_arrays() {
  extern __shared__ T words[];
  static __shared__ int fixed[64];
  fixed[threadIdx.x] = -1;
  for (int i = threadIdx.x; i < 16384; i += 64) words[i] = blockIdx.x + i;
  __syncthreads();
  for (int i = 0; i < 16384; i += 127) assert(reinterpret_cast<int*>(bytes)[i] == blockIdx.x + i);
  assert(fixed[63 - threadIdx.x] == -1 && reinterpret_cast<size_t>(bytes) % 16 == 0);
}
template __global__ void dynamic_arrays<int>();
} // namespace outer

/// Each thread polls for the one after it, which a plain loop would never reach.
__global__ void hand_down(int* turn) {
  const int mine = 99 - threadIdx.x;
  while (atomicCAS(turn, mine, mine + 1) != mine) {}
  __syncthreads();
  assert(*turn == 100);
}

__global__ void deep_stack() {
  volatile char local[500 * 1024];
  for (size_t i = 0; i < sizeof local; i += 512) local[i] = threadIdx.x;
  __syncthreads();
  for (size_t i = 0; i < sizeof local; i += 512) assert(local[i] == threadIdx.x);
}
