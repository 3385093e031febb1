#include "tools/bench/spmv/contenders.hpp"

#include "tools/bench/harness/stopwatch.hpp"

namespace kiln::bench {
namespace {

using Multiply = std::function<void(Scalars)>;
using In = const void*;

Grid blocks_for_rows(const KernelBase& kernel, int rows) {
  const int rows_per_block = kernel.value<int>("rows_per_block");
  return blocks((rows + rows_per_block - 1) / rows_per_block);
}

template <class Real> Multiply by_rows(const Problem& p, const Analysis& analysis, const Module& module) {
  const auto kernel = module.kernel<void(int, In, In, In, In, Real, In, Real, void*)>("rows");
  const auto shifts = kernel.template value<bool>("share_patterns") ? upload(p.device, analysis.shifts) : nullptr;
  return [&p, kernel, shifts, grid = blocks_for_rows(kernel, p.matrix.rows)](Scalars scalars) {
    kernel.launch(grid, p.stream, p.matrix.rows, p.offsets.get(), p.indices.get(), p.values.get(), shifts.get(),
                  static_cast<Real>(scalars.alpha), p.x.get(), static_cast<Real>(scalars.beta), p.y.get());
  };
}

template <class Real> Multiply by_stages(const Problem& p, const Module& module) {
  const auto kernel = module.kernel<void(int, In, In, In, Real, In, Real, void*)>("staged");
  return [&p, kernel, grid = blocks_for_rows(kernel, p.matrix.rows)](Scalars scalars) {
    kernel.launch(grid, p.stream, p.matrix.rows, p.offsets.get(), p.indices.get(), p.values.get(),
                  static_cast<Real>(scalars.alpha), p.x.get(), static_cast<Real>(scalars.beta), p.y.get());
  };
}

template <class Real> Multiply by_tiles(const Problem& p, const Analysis& analysis, const Module& module) {
  const auto kernel = module.kernel<void(int, In, In, In, In, In, Real, In, Real, void*, void*)>("balanced");
  const auto finish = module.kernel<void(int, In, In, int, int, In, Real, Real, void*)>("finish");
  const Settings& settings = module.settings();
  const int empty = analysis.lengths.empty;
  const bool with_order = settings.value<bool>("empty_rows");
  if (empty > 0 && !with_order) throw InputError("empty_rows is false, but " + p.matrix.name + " has empty rows");

  const int tile_size = settings.target().warp_size() * settings.value<int>("balanced.items_per_thread");
  const Tiling tiling = tile(p.matrix, tile_size, with_order);
  const int tiles = static_cast<int>(tiling.ranks.size());
  const auto ends = upload(p.device, tiling.ends);
  const auto ranks = upload(p.device, tiling.ranks);
  const auto order = upload(p.device, tiling.order);
  const auto carries = p.device.allocate((tiles + 1) * sizeof(Real));
  return [=, &p](Scalars scalars) {
    const auto alpha = static_cast<Real>(scalars.alpha);
    const auto beta = static_cast<Real>(scalars.beta);
    kernel.launch(cover(p.matrix.nonzeros()), p.stream, p.matrix.nonzeros(), ends.get(), ranks.get(), order.get(),
                  p.indices.get(), p.values.get(), alpha, p.x.get(), beta, p.y.get(), carries.get());
    finish.launch(cover(std::max(tiles - 1, empty)), p.stream, tiles, ranks.get(), order.get(), p.matrix.rows - empty,
                  p.matrix.rows, carries.get(), alpha, beta, p.y.get());
  };
}

template <class Real>
Multiply by_method(const Problem& problem, const Analysis& analysis, const Module& module, const std::string& method) {
  if (method == "rows") return by_rows<Real>(problem, analysis, module);
  return method == "staged" ? by_stages<Real>(problem, module) : by_tiles<Real>(problem, analysis, module);
}

} // namespace

std::vector<std::string> kernels_of(const std::string& method) {
  if (method == "balanced") return {method, "finish"};
  return {method};
}

Contender kiln_contender(const Problem& problem, const Analysis& analysis, const Module& module,
                         const std::string& method) {
  const Stopwatch watch;
  Multiply multiply = problem.single ? by_method<float>(problem, analysis, module, method)
                                     : by_method<double>(problem, analysis, module, method);
  return {"kiln " + method, std::move(multiply), analysis.milliseconds + watch.milliseconds()};
}

} // namespace kiln::bench
