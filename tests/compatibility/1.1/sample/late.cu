#include <sample/params.hpp>

struct Cell {
  int count;
  float weight;
};

__global__ void KILN_BOUNDS(sample::params::late) late(Cell* cell) {
  if (threadIdx.x == 0) cell->count = 10 * blockDim.x + sample::params::choice;
}
