#!/usr/bin/env python3
"""What attaching costs an application, against the same program without kiln. It needs nvcc and an NVIDIA GPU.

kiln does all of its work before main, so start-up is the time of a run that ends there. The time of the first launch,
in which the driver loads the module, is shown beside it. Launches differ by 5% from one process to the next, so each
process times them in turns with launches through the driver, which kiln does not see.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attached import ATTACH, BIN, run_on_a_gpu

MODULES = 200
KERNELS_IN_EACH = 10
STARTS = 200
RUNS = 9
PROCESSES = 21

MAIN = r"""
#include <cuda.h>
#include <dlfcn.h>
#include <sys/resource.h>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void mix(float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = sinf(x[i]) * cosf(x[i]) + expf(x[i]);
}

__global__ void reference(float*, int) {}

template <class Work> double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

long own_peak() {
  long peak = 0;
  char line[200];
  for (FILE* status = std::fopen("/proc/self/status", "r"); std::fgets(line, sizeof line, status);)
    std::sscanf(line, "VmHWM: %ld", &peak);
  return peak;
}

int main(int argc, char** argv) {
  if (argc == 1) return 0;
  rusage worker{};
  getrusage(RUSAGE_CHILDREN, &worker);
  const double megabytes = (own_peak() + worker.ru_maxrss) / 1024.0;
  cudaFree(nullptr);
  const double first = seconds([] { mix<<<1, 128>>>(nullptr, 0), cudaDeviceSynchronize(); });
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(driver, "cuLaunchKernel"));
  CUfunction function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(reference));
  long zero = 0;
  void* arguments[] = {&zero, &zero};
  const auto batch_of = [](auto one) {
    cudaDeviceSynchronize();
    return seconds([&] { for (int i = 0; i < 200; ++i) one(); });
  };
  std::vector<double> batches(400);
  for (double& batch : batches)
    batch = batch_of([] { mix<<<1, 128>>>(nullptr, 0); }) /
            batch_of([&] { launch(function, 1, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr); });
  std::sort(batches.begin(), batches.end());
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, mix);
  std::printf("%g %g %g %d\n", batches[batches.size() / 2], first, megabytes, attributes.maxThreadsPerBlock);
  return cudaGetLastError();
}
"""


# A product of matrices in tiles. Each copy has more instances of it, so that the files differ in size.
PRODUCT = r"""
#include <algorithm>
#include <cstdio>
#include <vector>
#ifdef PLAIN
#define TILE_IN_FORCE TILE
#else
#include <app/value.hpp>
#define TILE_IN_FORCE app::value("TILE")
#endif

namespace {
template <int Instance> __global__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[TILE][TILE], right[TILE][TILE];
  const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  float sum = Instance + SALT;
  for (int start = 0; start < n; start += TILE) {
    left[threadIdx.y][threadIdx.x] = a[y * n + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + x];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[y * n + x] = sum;
}

template <int Instance> void launch(float* m, int n) {
  const int tile = TILE_IN_FORCE;
  if (m != nullptr) product<Instance><<<dim3(n / tile, n / tile), dim3(tile, tile)>>>(m, m, m + n * n, n);
  if constexpr (Instance > 0) launch<Instance - 1>(nullptr, n);
}
}

#if INSTANCES > 1
void launch_INSTANCES(float* m, int n) { launch<INSTANCES - 1>(m, n); }
#else
int main(int argc, char**) {
  if (argc == 1) return 0;
  const int n = 4096;
  float* m = nullptr;
  cudaMalloc(&m, 2 * n * n * sizeof(float));
  cudaMemset(m, 0, n * n * sizeof(float));
  cudaEvent_t start, end;
  cudaEventCreate(&start), cudaEventCreate(&end);
  std::vector<float> times(15);
  for (float& time : times) {
    cudaEventRecord(start), launch<0>(m, n), cudaEventRecord(end), cudaEventSynchronize(end);
    cudaEventElapsedTime(&time, start, end);
  }
  std::sort(times.begin(), times.end());
  std::printf("%g\n", times[times.size() / 2]);
  return cudaGetLastError();
}
#endif
"""


def timed(command: list[str], variables: dict[str, str]) -> float:
    environment = os.environ | variables
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True)
    return time.perf_counter() - start


def compile_source(name: str, text: str, target: str) -> float:
    Path(f"{name}.cu").write_text(text)
    return timed(["nvcc", "-O3", f"-arch={target}", "-c", f"{name}.cu"], {})


def module(number: int) -> str:
    return "".join(
        f"__global__ void k{number}_{i}(float* x) {{ x[threadIdx.x] = sinf(x[{i}]) + {number}; }}\n"
        for i in range(KERNELS_IN_EACH)
    )


def compare(title: str, objects: list[str], target: str, most_ms: float) -> bool:
    """Prints one program's rows, and says whether they meet their goals."""
    for program, flags in (("bare", []), ("attached", ATTACH)):
        subprocess.run(["nvcc", f"-arch={target}", *objects, *flags, "-o", program], check=True)
    cases: list[tuple[str, dict[str, str]]] = [
        ("./bare", {}),
        ("./attached", {}),
        ("./attached", {"KILN_CONFIG": "site.json"}),
    ]
    starts = [[timed([program], variables) for program, variables in cases] for _ in range(STARTS)]
    added = [1000 * statistics.median(row[at] - row[0] for row in starts) for at in (1, 2)]

    def figures(program: str, variables: dict[str, str]) -> list[float]:
        output = subprocess.run([program, "launch"], env=os.environ | variables, check=True, capture_output=True).stdout
        return [float(word) for word in output.split()]

    runs = [[figures(*case) for case in cases] for _ in range(PROCESSES)]
    launch, first, megabytes, bound = (
        [statistics.median(run[at][which] for run in runs) for at in range(3)] for which in range(4)
    )
    if bound != [1024, 1024, 128]:
        sys.exit(f"the override did not reach the kernel: its bounds are {bound}")
    print(f"{title}: a bare launch takes {launch[0]:.3f} times the driver's")
    for at, case in ((1, "no override"), (2, "one override, warm")):
        print(
            f"  {case:<20} launch {launch[at] / launch[0]:.3f} times, start-up {added[at - 1]:+.2f} ms, "
            f"first launch {1000 * (first[at] - first[0]):+.2f} ms, "
            f"with the worker {megabytes[at] - megabytes[0]:+.1f} MB"
        )
    return (
        max(launch) <= 1.02 * launch[0] and added[0] <= 2 and added[1] <= most_ms and megabytes[2] <= megabytes[0] + 20
    )


def change_a_constant(target: str) -> bool:
    """Prints the rows of a constant that four files read, and says whether they meet their goals."""
    sources = [f"product{instances}.cu" for instances in (1, 4, 16, 32)]
    for source in sources:
        Path(source).write_text(PRODUCT.replace("INSTANCES", source[len("product") : -len(".cu")]))
    Path("app.json").write_text('{"name": "app", "defines": true, "constants": {"TILE": 16, "SALT": 0}}')
    nvcc = ["nvcc", "-O3", "-std=c++17", f"-arch={target}"]
    plain = [*nvcc, "-DPLAIN", "-DTILE=32", "-DSALT=0"]
    subprocess.run([BIN / "kiln", "compile", "app.json", "--", *nvcc, *sources, "-o", "constants"], check=True)
    subprocess.run([*plain, *sources, "-o", "plain"], check=True)

    def site(salt: int) -> dict[str, str]:
        Path("tile.json").write_text(json.dumps({"set": {"TILE": 32, "SALT": salt}}))
        return {"KILN_CONFIG": "tile.json"}

    rounds = [
        (timed([*plain, "-c", sources[-1]], {}), timed(["./constants"], site(salt))) for salt in range(1, RUNS + 1)
    ]
    slowest = statistics.median(alone for alone, _ in rounds)
    cold = statistics.median(again / alone for alone, again in rounds)
    changed = site(0)
    warm = 1000 * statistics.median(timed(["./constants"], changed) - timed(["./plain"], {}) for _ in range(STARTS))

    def kernel_time(program: str, variables: dict[str, str]) -> float:
        return float(subprocess.check_output([program, "launch"], env=os.environ | variables))

    speed = statistics.median(kernel_time("./plain", {}) / kernel_time("./constants", changed) for _ in range(5))
    print(f"a constant in {len(sources)} files, on {os.cpu_count()} cores")
    print(f"  {'a cold change':<20} {cold:.2f} times nvcc's {slowest:.2f} s on the slowest")
    print(f"  {'warm':<20} start-up {warm:+.2f} ms")
    print(f"  {'the kernel':<20} {speed:.3f} times as fast as from nvcc with that value")
    return cold <= 1.1 and warm <= 8 and speed >= 0.99


def main(target: str) -> bool:
    Path("site.json").write_text('{"set": {"mix.threads": 128}}')
    nvcc = statistics.median(compile_source("main", MAIN, target) for _ in range(3))
    is_met = compare("one kernel", ["main.o"], target, 6)
    cold = statistics.median(
        timed(["./attached"], {"KILN_CONFIG": "site.json", "KILN_CACHE_DIR": f"{Path.cwd()}/cold{run}"})
        for run in range(RUNS)
    )
    print(f"  {'an empty cache':<20} {1000 * cold:.0f} ms, which is {cold / nvcc:.2f} of nvcc's {nvcc:.2f} s")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda number: compile_source(f"m{number}", module(number), target), range(MODULES)))
    objects = ["main.o", *(f"m{number}.o" for number in range(MODULES))]
    is_met &= compare(f"{MODULES * KERNELS_IN_EACH} kernels in {MODULES} modules", objects, target, 10)
    is_met &= change_a_constant(target)
    return is_met and cold <= nvcc / 5


if __name__ == "__main__":
    sys.exit(run_on_a_gpu(main))
