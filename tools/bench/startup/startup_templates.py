"""The second start-up workload: kernels whose compile time goes to CUB and to small matrix templates."""

import json
import random
from pathlib import Path

HEADER = """#pragma once
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/std/array>

template <int Rows, int Columns> struct Matrix {
  cuda::std::array<float, Rows * Columns> cells;
  __device__ float& operator()(int row, int column) { return cells[row * Columns + column]; }
  __device__ float operator()(int row, int column) const { return cells[row * Columns + column]; }
};

template <int Rows, int Inner, int Columns>
__device__ Matrix<Rows, Columns> operator*(const Matrix<Rows, Inner>& left, const Matrix<Inner, Columns>& right) {
  Matrix<Rows, Columns> product{};
  for (int row = 0; row < Rows; ++row)
    for (int column = 0; column < Columns; ++column)
      for (int at = 0; at < Inner; ++at) product(row, column) += left(row, at) * right(at, column);
  return product;
}
"""
INCLUDE = '#include "common.h"\n'
SCAN = ("BlockScan<float, threads>", "Block(storage).ExclusiveSum(own, own)")
SUM = ("BlockReduce<float, threads>", "own[0] = Block(storage).Sum(own)")
SORT = ("BlockRadixSort<float, threads, items>", "Block(storage).Sort(own)")
KERNEL = """extern "C" __global__ void {bounds} {name}(float* values, const Matrix<{rank}, {rank}>* matrices) {{
  constexpr int threads = {threads}, items = {items};
  using Block = cub::{block};
  __shared__ typename Block::TempStorage storage;
  const int thread = blockIdx.x * threads + threadIdx.x;
  const auto weights = matrices[thread] * matrices[0] * matrices[1];
  float own[items];
  for (int item = 0; item < items; ++item) own[item] = values[thread * items + item] * weights(item % {rank}, 0);
  {call};
  for (int item = 0; item < items; ++item) values[thread * items + item] = own[item];
}}
"""


def write(folder: Path, count: int) -> None:
    """Writes separate.json and its sources; single.json, over one source; and plain/ for other compilers."""
    rng = random.Random(1)
    opening = INCLUDE + "#include <templates/params.hpp>\n"
    files = {"common.h": HEADER, "plain/common.h": HEADER, "plain/all.cu": INCLUDE, "single.cu": opening}
    sizes = {}
    for name in (f"k{number}" for number in range(count)):
        block, call = rng.choice([SCAN, SCAN, SUM, SUM, SORT])
        shape = {"name": name, "block": block, "call": call}
        shape |= {"items": rng.choice("124"), "rank": rng.choice("356")}
        sizes[name] = rng.choice([64, 128, 256])
        struct = f"templates::params::{name}"
        baked = KERNEL.format(bounds=f"KILN_BOUNDS({struct})", threads=f"{struct}::threads", **shape)
        plain = KERNEL.format(bounds=f"__launch_bounds__({sizes[name]})", threads=sizes[name], **shape)
        files |= {f"{name}.cu": opening + baked, f"plain/{name}.cu": INCLUDE + plain}
        files["single.cu"] += baked
        files["plain/all.cu"] += plain
    for program, source in (("separate", "{}.cu"), ("single", "single.cu")):
        kernels = {name: {"source": source.format(name), "threads": threads} for name, threads in sizes.items()}
        files[f"{program}.json"] = json.dumps({"format": 1, "name": "templates", "kernels": kernels}, indent=1)
    (folder / "plain").mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (folder / path).write_text(text)
