#include <app/params.hpp>
#include <kiln/device.hpp>

namespace app {

using P = params::work;
__constant__ int offset;

// Whether each function of the device header gives this thread what it should.
__device__ bool device_header_works() {
  const int thread = threadIdx.x;
  const int lane = kiln::lane_id();
  const int last = kiln::warp_size - 1;
  kiln::dynamic_shared<int>()[thread] = thread;
  kiln::sync_warp();
  const kiln::LaneMask odd = kiln::ballot(lane % 2 == 1);
  bool right = kiln::dynamic_shared<int>()[thread ^ 1] == (thread ^ 1);
  right &= kiln::warp_id() * kiln::warp_size + lane == thread && kiln::popcount(kiln::lanes_below()) == lane;
  right &= kiln::first_lane(odd) == 1 && kiln::popcount(kiln::all_lanes) == KILN_WARP_SIZE;
  right &= kiln::any(lane == 3);
  right &= !kiln::all(lane == 3);
  right &= kiln::shuffle(lane, 5) == 5;
  right &= kiln::shuffle_up(lane, 1) == (lane == 0 ? 0 : lane - 1);
  right &= kiln::shuffle_down(lane, 1) == (lane == last ? last : lane + 1);
  right &= kiln::shuffle_xor(lane, 2, 4) == (lane ^ 2);
  right &= kiln::warp_reduce(lane, kiln::Max{}) == last;
  right &= kiln::warp_reduce<4>(lane, kiln::Min{}) == lane / 4 * 4;
  right &= kiln::warp_inclusive_scan(1) == lane + 1;
  right &= kiln::warp_exclusive_scan(1, kiln::Sum{}, 0) == lane;
  right &= kiln::block_reduce<P::threads>(1) == P::threads;
  right &= kiln::block_inclusive_scan<P::threads>(1) == thread + 1;
  right &= kiln::block_exclusive_scan<P::threads>(1, kiln::Sum{}, 0) == thread;
  return __syncthreads_and(right) != 0;
}

// The first word says whether it is right, which choice 1 is not.
__global__ void KILN_BOUNDS(P) work(int* out) {
  const bool right = device_header_works() && params::choice == 0;
  if (blockIdx.x != 0 || threadIdx.x != 0) return;
  out[0] = right ? 42 : 0;
  out[1] = 0;
  out[2] = static_cast<int>(params::gain * P::items) + offset;
}

} // namespace app
