"""The third start-up workload, shaped like reconstruction code: files of uneven size with host code, Eigen and shared
headers. The same sources serve nvcc, handles and an attached application."""

import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import startup_workload

FILES = 30
FITS = range(0, FILES, 5)  # These use Eigen.
READERS = range(0, FILES, 4)  # These read the constant.
WARM_STARTS = 15
FIT = """#pragma once
#include <Eigen/Dense>
#include "common.h"

template <int Measured> __device__ void filter(St& s, const float* hit) {
  using Covariance = Eigen::Matrix<float, 5, 5>;
  Eigen::Map<Eigen::Matrix<float, 5, 1>> state(s.p);
  Covariance step = Covariance::Identity(), spread = Covariance::Zero();
  step(0, 2) = step(1, 3) = hit[0];
  for (int row = 0, at = 0; row < 5; ++row)
    for (int column = 0; column <= row; ++column) spread(row, column) = spread(column, row) = s.c[at++];
  spread = step * spread * step.transpose();
  const Eigen::Matrix<float, Measured, Measured> weight =
      spread.topLeftCorner<Measured, Measured>() + Eigen::Matrix<float, Measured, Measured>::Identity();
  const Eigen::Matrix<float, 5, Measured> gain = spread.leftCols<Measured>() * weight.inverse();
  state += gain * (Eigen::Map<const Eigen::Matrix<float, Measured, 1>>(hit + 1) - state.head<Measured>());
  spread -= gain * spread.topRows<Measured>();
  for (int row = 0, at = 0; row < 5; ++row)
    for (int column = 0; column <= row; ++column) s.c[at++] = spread(row, column);
}
"""
SOURCE = """#include <stdexcept>
#include <string>
#include <vector>
#include "{header}"

extern "C" __global__ void __launch_bounds__(256) {name}(St* tracks, const float* x, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  St s = tracks[i];
  for (int j = 0; j < {passes}; ++j) {{ {calls} }}
  tracks[i] = s;
}}

std::vector<St> run_{name}(St* tracks, const float* x, int n) {{
  {name}<<<(n + 127) / 128, 128>>>(tracks, x, n);
  std::vector<St> result(n);
  if (const cudaError_t status = cudaMemcpy(result.data(), tracks, n * sizeof(St), cudaMemcpyDeviceToHost))
    throw std::runtime_error(std::string("{name}: ") + cudaGetErrorString(status));
  return result;
}}
"""


def write(folder: Path, eigen: Path) -> None:
    rng = random.Random(1)
    files = {"common.h": startup_workload.header(rng), "fit.h": FIT, "main.cu": "int main() {}\n"}
    for number in range(FILES):
        count = rng.choice(startup_workload.CALLS)
        calls = "".join(f"f{rng.randrange(startup_workload.FUNCTIONS)}(s, x[j]);" for _ in range(count))
        files[f"k{number}.cu"] = SOURCE.format(
            name=f"k{number}",
            header="fit.h" if number in FITS else "common.h",
            passes="PASSES" if number in READERS else "n",
            calls=calls + (f"filter<{2 + number % 2}>(s, x + 4 * j);" if number in FITS else ""),
        )
    common = {"name": "reco", "defines": True, "constants": {"PASSES": 3}}
    kernels = {f"k{number}": {"source": f"k{number}.cu", "threads": 256} for number in range(FILES)}
    handles = {"compiler": "full", "system_include_dirs": [str(eigen)], "kernels": kernels}
    files["attached.json"] = json.dumps(common)
    files["handles.json"] = json.dumps(common | handles)
    files["bound.json"] = json.dumps({"set": {"k0.min_blocks": 4}})
    files["constant.json"] = json.dumps({"set": {"PASSES": 4}})
    for path, text in files.items():
        (folder / path).write_text(text)


def report(folder: Path, eigen: Path, target: str, kiln: Path, timer: Callable[..., dict[str, float]]) -> None:
    """Each row is one sample, but for the warm one. A change starts from the cache of the row before it."""
    write(folder, eigen)
    nvcc = ["nvcc", "-O3", "-std=c++20", f"-arch={target}", "-w", "--expt-relaxed-constexpr", "-isystem", str(eigen)]
    launcher = [str(kiln), "compile", "attached.json", "--"]

    def timed(*commands: Sequence[str]) -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda command: subprocess.run(command, cwd=folder, check=True), commands))
        return time.perf_counter() - start

    def plain(numbers: Sequence[int]) -> float:
        return timed(*([*nvcc, "-DPASSES=3", "-c", f"k{number}.cu", "-o", f"k{number}.plain"] for number in numbers))

    def handles(*overrides: str) -> dict[str, float]:
        return timer("kiln", folder / "handles.json", folder / "cache", *(folder / name for name in overrides))

    def attached(override: str) -> float:
        return timed(["env", f"KILN_CACHE_DIR={folder}/cache", f"KILN_CONFIG={override}", "./app"])

    def row(title: str, peer: float, own: float, other: float) -> None:
        print(f"  {title:<20}{peer:9.2f}{own:9.2f}{peer / own:7.2f}{other:9.2f}{peer / other:7.2f}")

    print(f"{'seconds':<22}{'nvcc':>9}{'handles':>9}{'gain':>7}{'attached':>9}{'gain':>7}")
    builds = [[*launcher, *nvcc, "-c", f"k{number}.cu"] for number in range(FILES)]
    row("cold, or the build", plain(range(FILES)), handles()["seconds"], timed(*builds))
    timed([*launcher, *nvcc, "main.cu", *(f"k{number}.o" for number in range(FILES)), "-o", "app"])
    row("a bound changed", plain([0]), handles("bound.json")["seconds"], attached("bound.json"))
    row("a constant changed", plain(READERS), handles("constant.json")["seconds"], attached("constant.json"))
    warm = [handles("constant.json") for _ in range(3)]
    if any(sample["compiled"] for sample in warm):
        sys.exit("a warm start used the compiler")
    with_handles = statistics.median(sample["seconds"] for sample in warm)
    whole_run = statistics.median(attached("constant.json") for _ in range(WARM_STARTS))
    print(f"  warm: {1e3 * with_handles:.1f} ms with handles, {1e3 * whole_run:.1f} ms for an attached run up to main")
