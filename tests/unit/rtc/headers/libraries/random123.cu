#include <Random123/philox.h>
#include <Random123/threefry.h>
#include <Random123/uniform.hpp>

__global__ void k(const float* in, float* out) {
  const auto seed = static_cast<uint32_t>(10 * in[0]);
  const auto narrow = r123::Philox4x32()({{1, 2, 3, seed}}, {{4, 5}});
  const auto wide = r123::Threefry2x64()({{1, seed}}, {{2, 3}});
  for (int i = 0; i < 3; ++i) out[i] = r123::u01<float>(narrow[i]);
  out[3] = r123::u01<float>(wide[0]);
  out[4] = r123::uneg11<float>(r123::Philox2x64()({{1, seed}}, {{2}})[1]);
}
