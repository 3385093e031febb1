#pragma once

namespace sample {
struct Cell {
  int count;
  float weight;
};
} // namespace sample
