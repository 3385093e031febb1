#include "include/cell.h"

__global__ void legacy(sample::Cell* cell) {
#if WIDTH > 1
  cell->count = WIDTH + OWN;
#endif
}
