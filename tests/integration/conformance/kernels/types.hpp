#pragma once

// Shared by the kernels and the host.
namespace checks {

struct Hit {
  float y, z;
  int row;
};

struct alignas(16) Wide {
  double values[4];
};

struct Mixed {
  signed char tiny;
  double real;
  short small;
  Wide wide;
  bool flag;
  Hit hit;
  unsigned long long large;
};

struct Baked {
  int factor, items, threads, warp_size, weight;
  float tiny;
};

struct Shape {
  unsigned blocks[3];
  unsigned threads[3];
};

struct Table {
  int values[4];
};

enum class Mode : unsigned char { quick, careful };

struct Opaque;

} // namespace checks
