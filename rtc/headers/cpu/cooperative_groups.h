#pragma once

// The block, tiles of a warp, and the grid's ranks. A cooperative grid has one block here.
namespace cooperative_groups {

struct thread_block {
  static void sync(KILN_CALLER) { __syncthreads(site); }
  static unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

struct grid_group {
  static unsigned long long block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z);
  }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
  static bool is_valid() { return num_blocks() == 1; }
#ifndef KILN_MAY_SYNC_GRID
  __attribute__((unavailable("a kernel that synchronises its grid needs \"cooperative\": true in its entry")))
#endif
  static void
  sync(KILN_CALLER) {
    if (!is_valid()) kiln::cpu::fail("only a cooperative kernel can synchronise its grid", nullptr, site);
    __syncthreads(site);
  }
};

template <unsigned Size, class Parent = void> class thread_block_tile {
  static_assert(Size >= 1 && Size <= warpSize && (Size & (Size - 1)) == 0,
                "on the CPU a tile's size is a power of two, and at most the warp size");

public:
  explicit thread_block_tile(unsigned parent_size) : parent_size_(parent_size) {}

  static constexpr unsigned num_threads() { return Size; }
  static constexpr unsigned size() { return Size; }
  static unsigned thread_rank() { return __lane_id() % Size; }
  unsigned meta_group_size() const { return (parent_size_ + Size - 1) / Size; }
  unsigned meta_group_rank() const { return thread_block::thread_rank() % parent_size_ / Size; }

  static void sync(KILN_CALLER) { __syncwarp(mask(), site); }
  static int any(int predicate, KILN_CALLER) { return __any_sync(mask(), predicate, site); }
  static int all(int predicate, KILN_CALLER) { return __all_sync(mask(), predicate, site); }
  static kiln::cpu::Mask ballot(int predicate, KILN_CALLER) {
    return __ballot_sync(mask(), predicate, site) >> first();
  }
  template <class T> static T shfl(T value, int rank, KILN_CALLER) {
    return __shfl_sync(mask(), value, rank, Size, site);
  }
  template <class T> static T shfl_up(T value, unsigned by, KILN_CALLER) {
    return __shfl_up_sync(mask(), value, by, Size, site);
  }
  template <class T> static T shfl_down(T value, unsigned by, KILN_CALLER) {
    return __shfl_down_sync(mask(), value, by, Size, site);
  }
  template <class T> static T shfl_xor(T value, unsigned bits, KILN_CALLER) {
    return __shfl_xor_sync(mask(), value, bits, Size, site);
  }

private:
  static unsigned first() { return __lane_id() / Size * Size; }
  static unsigned long long mask() { return ~0ULL >> (64 - Size) << first(); }

  unsigned parent_size_;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size>(parent.size());
}
template <class Group> void sync(const Group& group, KILN_CALLER) { group.sync(site); }

} // namespace cooperative_groups
