// A box blur as it would be written for nvcc -DBLOCK_X=32 ..., with no knowledge of kiln.

#ifndef BLOCK_X
#define BLOCK_X 16
#endif
#ifndef BLOCK_Y
#define BLOCK_Y 16
#endif
#ifndef ROWS_PER_THREAD
#define ROWS_PER_THREAD 1
#endif
#ifndef USE_SHARED
#define USE_SHARED 0
#endif
#ifndef RADIUS
#define RADIUS 2
#endif

#define TILE_X (BLOCK_X + 2 * RADIUS)
#define TILE_Y (BLOCK_Y * ROWS_PER_THREAD + 2 * RADIUS)

__device__ float pixel(const float* in, int x, int y, int width, int height) {
  return x >= 0 && x < width && y >= 0 && y < height ? in[y * width + x] : 0.0f;
}

extern "C" __global__ void blur(const float* in, float* out, int width, int height) {
  const int left = blockIdx.x * BLOCK_X - RADIUS;
  const int top = blockIdx.y * BLOCK_Y * ROWS_PER_THREAD - RADIUS;
#if USE_SHARED
  __shared__ float tile[TILE_Y][TILE_X];
  for (int y = threadIdx.y; y < TILE_Y; y += BLOCK_Y)
    for (int x = threadIdx.x; x < TILE_X; x += BLOCK_X) tile[y][x] = pixel(in, left + x, top + y, width, height);
  __syncthreads();
#define AT(x, y) tile[y][x]
#else
#define AT(x, y) pixel(in, left + (x), top + (y), width, height)
#endif

  const int x = threadIdx.x;
#pragma unroll
  for (int row = 0; row < ROWS_PER_THREAD; ++row) {
    const int y = threadIdx.y * ROWS_PER_THREAD + row;
    float sum = 0.0f;
    for (int dy = 0; dy <= 2 * RADIUS; ++dy)
      for (int dx = 0; dx <= 2 * RADIUS; ++dx) sum += AT(x + dx, y + dy);
    if (left + RADIUS + x < width && top + RADIUS + y < height)
      out[(top + RADIUS + y) * width + left + RADIUS + x] = sum * (1.0f / ((2 * RADIUS + 1) * (2 * RADIUS + 1)));
  }
}
