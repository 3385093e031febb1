// Kernels that never synchronise, against the same loops written by hand on as many threads.

#include "tools/bench/cpu/bodies.hpp"
#include "tools/bench/harness/compare.hpp"

#include <kiln/kiln.hpp>
#include <loops/program.hpp>

#include <ctime>
#include <thread>

// The loops by hand get the vector instructions that kernels get.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define BEST_INSTRUCTIONS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define BEST_INSTRUCTIONS
#endif

namespace kiln::benchmarks {
namespace {

constexpr int items = 1 << 24;
constexpr int rounds = 15;

using Loop = void(const float* x, float* y, int first, int end);

BEST_INSTRUCTIONS void saxpy(const float* x, float* y, int first, int end) {
  for (int i = first; i < end; ++i) loops::saxpy_at(x, y, i);
}
BEST_INSTRUCTIONS void polynomial(const float* x, float* y, int first, int end) {
  for (int i = first; i < end; ++i) loops::polynomial_at(x, y, i);
}
BEST_INSTRUCTIONS void gather(const float* x, float* y, int first, int end) {
  for (int i = first; i < end; ++i) loops::gather_at(x, y, i);
}
BEST_INSTRUCTIONS void stencil(const float* x, float* y, int first, int end) {
  for (int i = std::max(first, loops::row_length); i < std::min(end, items - loops::row_length); ++i)
    loops::stencil_at(x, y, i);
}

void on_threads(int count, Loop* loop, const float* x, float* y) {
  const auto bound = [&](int part) { return static_cast<int>(std::int64_t{items} * part / count); };
  std::vector<std::jthread> threads;
  for (int part = 1; part < count; ++part) threads.emplace_back(loop, x, y, bound(part), bound(part + 1));
  loop(x, y, 0, bound(1));
}

/// Over all threads. Other work on the machine disturbs it less than it does the time that passes.
double processor_seconds(const std::function<void()>& action) {
  const std::clock_t start = std::clock();
  action();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void compare(const Module& module, int threads, const char* name, Loop* loop, const Grid& grid) {
  std::vector<float> x(items);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 64) / 64;
  std::vector<float> by_hand(items);
  std::vector<float> by_kernel(items);
  const auto kernel = module.kernel<void(const float*, float*, int)>(name);
  const auto hand = [&] { on_threads(threads, loop, x.data(), by_hand.data()); };
  const auto launch = [&] { kernel.launch(grid, {}, x.data(), by_kernel.data(), items); };

  const auto times =
      in_turn(rounds, {[&] { return seconds(hand); }, [&] { return seconds(launch); },
                       [&] { return processor_seconds(hand); }, [&] { return processor_seconds(launch); }});
  if (!std::ranges::equal(by_hand, by_kernel, [](float a, float b) { return std::abs(a - b) <= 1e-5F * std::abs(a); }))
    throw Error(fmt::format("{}: the kernel and the loop disagree", name));
  fmt::print("{:<12}{:>12.2f}{:>12.2f}{:>10.2f}{:>18.2f}\n", name, times[0] * 1e3, times[1] * 1e3, times[1] / times[0],
             times[3] / times[2]);
}

void measure() {
  const Device device = Device::cpu();
  const int threads = device.info().multiprocessors;
  const Module module = device.load(compile(Settings(loops::program(), device.target())));
  fmt::print("{}, {} threads, {}, {} items; the aim is a ratio of at most 1.5\n", device.info().name, threads,
             module.image().compiler(), items);
  fmt::print("{:<12}{:>12}{:>12}{:>10}{:>18}\n", "", "by hand, ms", "kernel, ms", "ratio", "in processor time");
  compare(module, threads, "saxpy", saxpy, cover(items));
  compare(module, threads, "polynomial", polynomial, cover(items));
  compare(module, threads, "gather", gather, cover(items));
  const Grid plane = cover(loops::row_length, items / loops::row_length);
  compare(module, threads, "saxpy_2d", saxpy, plane);
  compare(module, threads, "stencil", stencil, plane);

  constexpr int waits = 100;
  constexpr int waiting_threads = 1 << 14;
  const auto barriers = module.kernel<void(int)>("barriers");
  const auto waited =
      in_turn(rounds, {[&] { return processor_seconds([&] { barriers.launch(cover(waiting_threads), {}, waits); }); }});
  fmt::print("a barrier costs each thread {:.0f} ns of processor time\n", waited[0] * 1e9 / waits / waiting_threads);
}

} // namespace
} // namespace kiln::benchmarks

int main() { return kiln::benchmarks::run("cpu", kiln::benchmarks::measure); }
