#include <cooperative_groups.h>

constexpr unsigned long long every_lane = ~0ULL >> (64 - warpSize);

__global__ void shuffles() {
  const int self = threadIdx.x + 16 * threadIdx.y;
  const int lane = self % warpSize;
  const int first = self - lane;
  assert(__shfl_sync(every_lane, self, warpSize - 1) == first + warpSize - 1);
  assert(__shfl_sync(0xffffffff, self + 0.5, 11, 8) == self / 8 * 8 + 3.5);
  assert(__shfl_up_sync(every_lane, self, 3) == (lane < 3 ? self : self - 3));
  assert(__shfl_up_sync(every_lane, self, 3, 8) == (lane % 8 < 3 ? self : self - 3));
  assert(__shfl_down_sync(every_lane, self, 3) == (lane + 3 < warpSize ? self + 3 : self));
  assert(__shfl_down_sync(every_lane, self, 3, 8) == (lane % 8 < 5 ? self + 3 : self));
  assert(__shfl_xor_sync(every_lane, self, warpSize / 2) == (self ^ warpSize / 2));
  assert(__shfl_xor_sync(every_lane, self, 8, 8) == (self & ~8)); // An earlier segment can be read, a later one not.
  assert(__shfl(self, 2) == first + 2);
  assert(__shfl_xor(self, 1) == (self ^ 1));
}

__global__ void votes() {
  const int lane = threadIdx.x % warpSize;
  assert(__ballot_sync(every_lane, lane % 2) == (0xaaaaaaaaaaaaaaaa & every_lane));
  assert(__ballot(lane == warpSize - 1) == 1ULL << (warpSize - 1));
  assert(__any_sync(every_lane, lane == warpSize - 1) && !__any(false));
  assert(__all_sync(every_lane, 2) && !__all(lane != warpSize - 1));
  assert(__uni_sync(every_lane, false) && !__uni_sync(every_lane, lane));
  assert(__match_any_sync(every_lane, lane / 4) == 15ULL << lane / 4 * 4);
  int equal = 0;
  assert(__match_all_sync(every_lane, 1.5f, &equal) == every_lane && equal);
  assert(__match_all_sync(every_lane, lane, &equal) == 0 && !equal);
  assert(__reduce_add_sync(every_lane, lane) == warpSize * (warpSize - 1) / 2);
  assert(__reduce_min_sync(every_lane, -lane) == 1 - warpSize && __reduce_max_sync(every_lane, -lane) == 0);
  assert(__reduce_or_sync(every_lane, unsigned(lane)) == warpSize - 1);
}

__global__ void divergence() {
  const int lane = threadIdx.x % warpSize;
  const unsigned long long odd = 0xaaaaaaaaaaaaaaaa & every_lane;
  if (lane % 2 == 1) {
    assert(__activemask() == odd);
    assert(__shfl_sync(odd, lane, 5) == 5);
    assert(__shfl_sync(odd, lane, 7) == 7);
  } else {
    assert(__ballot_sync(every_lane & ~odd, true) == (every_lane & ~odd));
  }
  assert(__shfl_xor_sync(every_lane, lane, 1) == (lane ^ 1));
  if (lane < 4) assert(__ballot(true) == 15);
  assert(__ballot(true) == every_lane);
  for (int i = 0; lane == 1 && i < 5000; ++i) __threadfence_block(); // Looks like polling.
  assert(__ballot(true) == every_lane);
  if (lane >= 8) return;
  assert(__ballot_sync(every_lane, true) == 255);
}

__global__ void groups() {
  namespace cg = cooperative_groups;
  __shared__ unsigned ranks[128];
  const cg::thread_block block = cg::this_thread_block();
  const unsigned self = block.thread_rank();
  ranks[self] = self;
  cg::sync(block);
  assert(ranks[127 - self] == 127 - self && block.size() == 128);
  assert(cg::this_grid().thread_rank() == blockIdx.x * 128 + self);

  const auto tile = cg::tiled_partition<8>(block);
  assert(tile.thread_rank() == self % 8 && tile.meta_group_rank() == self / 8 && tile.meta_group_size() == 16);
  if (tile.meta_group_rank() % 2 == 0) return;
  assert(tile.shfl(self, 7) == (self | 7) && tile.shfl_xor(self, 1) == (self ^ 1));
  assert(tile.ballot(self % 8 < 2) == 3 && tile.any(self % 8 == 3) && !tile.all(self % 8 == 3));
}
