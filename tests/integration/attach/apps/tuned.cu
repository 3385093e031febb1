// An application to tune. Its first argument names what it does, and it prints a sum of its results. With RECORDED it
// runs on the executing stand-in, for which it computes each launch on the host, and makes up its time.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

constexpr int rounds_of_the_small = 0x1357;
constexpr float usual_factor = 1.0009765625f; // It is easy to find in machine code.

struct Field {
  unsigned** data; // The values are two pointers away.
  int count;
  int rounds;
  unsigned divisor;
};

__device__ unsigned long long launches;
__constant__ unsigned salt;

__host__ __device__ inline unsigned stirred(unsigned value, const Field& field, unsigned own_salt, int step) {
  for (int round = 0; round < field.rounds; ++round)
    value = value / field.divisor + value % field.divisor * own_salt + round;
  return value + step;
}

// A second run on the same memory gives another result.
extern "C" __global__ void stir(Field field, int step) {
  static unsigned hidden;
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < field.count) (*field.data)[at] = stirred((*field.data)[at], field, salt, step);
  if (at == 0) launches += ++hidden;
}

extern "C" __global__ void scale(float* x, float factor, int rounds) {
  for (int round = 0; round < rounds; ++round) x[threadIdx.x] *= factor;
}

extern "C" __global__ void divide(unsigned* sums, int a, unsigned b, long long c, unsigned long long d) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned long long n = at < 64 ? (1ULL << at) - at % 2 : at * 0x9e3779b97f4a7c15ULL;
  const long long wide = static_cast<long long>(n);
  const int narrow = static_cast<int>(n);
  const unsigned long long all = narrow / a + 3 * (narrow % a) + 5 * (narrow / b) + 7 * (narrow % b) + 11 * (wide / c) +
                                 13 * (wide % c) + 17 * (n / d) + 19 * (n % d);
  sums[at] = all ^ all >> 32;
}

// With no `rest` baked in, the assembler fuses the product with the sum.
extern "C" __global__ void blend(float* x, int rest) {
  float product = x[threadIdx.x] * x[0];
  if (rest > 0) product = x[rest];
  x[32 + threadIdx.x] = product + x[1];
}

extern "C" __global__ void add_up(float* sum, int rounds) {
  for (int round = 0; round < rounds; ++round) atomicAdd(sum, 1.0f / (1 + round + threadIdx.x + blockIdx.x));
}

extern "C" __global__ void speak(float* x, int rounds) {
  for (int round = 0; round < rounds; ++round) x[threadIdx.x] = x[threadIdx.x] * x[0] + 1;
  if (threadIdx.x == 0) printf("spoken\n");
}

// It gives up after a while, so that it ends wherever it runs.
extern "C" __global__ void await_flag(const volatile int* flag, int rounds) {
  for (int round = 0; round < rounds && *flag == 0;) ++round;
}

template <class T> T* on_device(const std::vector<T>& values) {
  T* memory = nullptr;
  cudaMalloc(&memory, values.size() * sizeof(T));
  cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return memory;
}

void print_sum(const char* name, const void* memory, std::size_t words) {
  std::vector<unsigned> values(words);
  cudaMemcpy(values.data(), memory, words * sizeof(unsigned), cudaMemcpyDeviceToHost);
  unsigned long long sum = 0;
  for (const unsigned value : values) sum = sum * 31 + value;
  printf("%s %llu\n", name, sum);
}

#ifdef RECORDED
constexpr int blocks = 1;
#else
constexpr int blocks = 512;
#endif

void stir_field(int size, int rounds, cudaStream_t stream = nullptr) {
  const int count = size * blocks;
  unsigned* data = on_device(std::vector<unsigned>(count, 12345));
  const Field field{on_device(std::vector<unsigned*>{data}), count, rounds, 8};
  for (int step = 0; step < 12; ++step) stir<<<(count + 63) / 64, 64, 0, stream>>>(field, step);
  cudaStreamSynchronize(stream);
  print_sum("field", data, count);
}

void scale_values(float* x) {
  for (int step = 0; step < 4; ++step) scale<<<1, 32>>>(x, usual_factor, rounds_of_the_small);
}

void do_what_cannot_be_replayed(float* x) {
  speak<<<1, 32>>>(x, 10);
  float* pinned = nullptr;
  cudaMallocHost(&pinned, 32 * sizeof(float));
  for (int at = 0; at < 32; ++at) pinned[at] = 1e-20f;
  scale<<<1, 32>>>(pinned, usual_factor, 50000);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  await_flag<<<1, 1, 0, stream>>>(on_device(std::vector<int>{0}), rounds_of_the_small);
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  add_up<<<1, 32, 0, stream>>>(x, 1);
  cudaStreamEndCapture(stream, &graph);
  cudaStreamSynchronize(stream);
  printf("pinned %.9g\n", pinned[1]);
}

int main(int count, char** words) {
  const std::string job = count > 1 ? words[1] : "";
  const unsigned own_salt = 2654435761U;
  cudaMemcpyToSymbol(salt, &own_salt, sizeof own_salt);
  float* x = on_device(std::vector<float>(32, 0.25f));
  if (job == "small" || job == "sizes") stir_field(64, rounds_of_the_small);
  if (job == "large" || job == "sizes") stir_field(128, rounds_of_the_small + 1);
  if (job == "threads") {
    std::thread other(scale_values, x);
    stir_field(64, rounds_of_the_small);
    other.join();
  }
  if (job == "scale") scale_values(x);
  if (job == "both") stir_field(64, rounds_of_the_small), scale_values(x);
  if (job == "unsafe") do_what_cannot_be_replayed(x);
  if (job == "atomic") add_up<<<blocks, 32>>>(on_device(std::vector<float>{0}), 50);
  if (job == "exact" || job == "inexact") {
    std::vector<float> values(64, 2);
    for (int at = 0; at < 32 && job == "inexact"; ++at) values[at] = at == 1 ? 0 : 1.0f / (at + 3);
    blend<<<1, 32>>>(on_device(values), 0);
  }
  if (job == "divide") {
    unsigned* sums = on_device(std::vector<unsigned>(64 * blocks));
    for (const int divisor : {1, 7, 64, 1000, 2147483647}) {
      divide<<<blocks, 64>>>(sums, divisor, divisor, divisor, divisor);
      print_sum("quotients", sums, 64 * blocks);
    }
  }
  if (job == "attribute") cudaFuncSetAttribute(add_up, cudaFuncAttributeMaxDynamicSharedMemorySize, 7);
  if (cudaFunction_t handle = nullptr; job == "handle") cudaGetFuncBySymbol(&handle, reinterpret_cast<void*>(add_up));
  if (job == "attribute" || job == "handle") add_up<<<1, 32>>>(x, 1);
  print_sum("x", x, 32);
  unsigned long long counted = 0;
  cudaMemcpyFromSymbol(&counted, launches, sizeof counted);
  printf("counted %llu\n", counted);
  return cudaGetLastError();
}

#ifdef RECORDED
#include "../stand_in/gpu/execution.hpp"

#include <unistd.h>

#include <csignal>

// STAND_IN_FAULT says what a kernel does that has the factor baked in.
extern "C" double stand_in_execute(const StandInLaunch& launch) {
  const std::string name = launch.name;
  const std::string fault = std::getenv("STAND_IN_FAULT") != nullptr ? std::getenv("STAND_IN_FAULT") : "";
  if (name == "stir") {
    const Field& field = launch.argument<Field>(0);
    for (int at = 0; at < field.count; ++at)
      (*field.data)[at] = stirred((*field.data)[at], field, launch.variable<unsigned>("salt"), launch.argument<int>(1));
    ++launch.variable<unsigned long long>("launches");
    return launch.divides() ? 2 : 1; // Only baking turns the division into a shift.
  }
  if (name == "scale") {
    const bool is_baked = launch.has_constant(usual_factor);
    float* x = launch.argument<float*>(0);
    const bool is_last = x[0] > 1e5f;
    for (int at = 0; at < 32; ++at)
      for (int round = 0; round < launch.argument<int>(2); ++round) x[at] *= launch.argument<float>(1);
    if (is_baked && (fault == "rounds" || (fault == "rounds later" && is_last))) x[1] *= 1.0000001f;
    if (is_baked && fault == "crashes" && is_first_to("crash")) std::abort();
    if (is_baked && fault == "hangs" && is_first_to("hang")) pause();
    if (is_baked && fault == "interrupts" && is_first_to("interrupt")) kill(getppid(), SIGINT), pause();
    if (static int calls = 0; fault == "hides" && ++calls == 6) on_exit([](int, void*) { _exit(7); }, nullptr);
    if (fault == "waits" && launch.is_replay) pause();
    return is_baked && fault == "slow later" && !launch.is_replay ? 3 : is_baked ? 1 : 2;
  }
  if (name == "blend") {
    float* x = launch.argument<float*>(0);
    for (int at = 32; at < 64; ++at) x[at] = launch.rounds_down() && x[0] != 2 ? 0 : x[0] * x[0] + x[1];
    return launch.is_variant ? 1 : 2;
  }
  if (name == "add_up") {
    static float drift = 0;
    *launch.argument<float*>(0) += ++drift;
    return launch.is_variant ? 1 : 2;
  }
  if (name == "speak") printf("spoken\n");
  return 1;
}
#endif
