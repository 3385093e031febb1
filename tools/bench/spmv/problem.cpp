#include "tools/bench/spmv/problem.hpp"

#include "tools/bench/harness/numbers.hpp"
#include "tools/bench/harness/stopwatch.hpp"
#include "tools/bench/matrix/parallel.hpp"
#include "tools/bench/matrix/random.hpp"

#include <fmt/format.h>

#include <cmath>

namespace kiln::bench {
namespace {

std::vector<double> random_vector(int size, int purpose) {
  Random random(purpose, 0);
  std::vector<double> values(size);
  // Floats, so that either precision holds them exactly.
  for (double& value : values) value = static_cast<float>(random.value());
  return values;
}

template <class Real> std::vector<double> download_as(const Problem& problem) {
  std::vector<Real> reals(problem.matrix.rows);
  problem.device.download(reals.data(), problem.y.get(), reals.size() * sizeof(Real), problem.stream);
  return {reals.begin(), reals.end()};
}

} // namespace

Problem::Problem(const Device& on, const Csr& input, bool in_float)
    : device(on), stream(on.stream()), matrix(input), single(in_float), host_y_(random_vector(input.rows, 'y')),
      product_(input.rows), magnitude_(input.rows) {
  const auto needed = static_cast<std::uint64_t>(bytes({.beta = 1}));
  if (needed > device.free_bytes())
    throw InputError(fmt::format("{} needs {}, but {} has {} free", matrix.name, bytes_text(needed), device.info().name,
                                 bytes_text(device.free_bytes())));
  const std::vector<double> host_x = random_vector(matrix.columns, 'x');
  for_each_row(matrix.rows, [&](int row) {
    long double sum = 0;
    for (int at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const long double term = static_cast<long double>(rounded(matrix.values[at])) * host_x[matrix.indices[at]];
      sum += term;
      magnitude_[row] += static_cast<double>(std::abs(term));
    }
    product_[row] = static_cast<double>(sum);
  });
  if (const auto worst = std::ranges::max_element(magnitude_); !(*worst < largest()))
    throw InputError(fmt::format("row {} of {} overflows a {}", worst - magnitude_.begin() + 1, matrix.name,
                                 single ? "float; use --precision double" : "double"));
  offsets = upload(device, matrix.offsets);
  indices = upload(device, matrix.indices);
  values = upload_reals(matrix.values);
  x = upload_reals(host_x);
  y = upload_reals(host_y_);
  first_y_ = upload_reals(host_y_);
}

double Problem::largest() const {
  return (single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max()) / 2;
}

std::shared_ptr<void> Problem::upload_reals(const std::vector<double>& reals) const {
  return single ? upload(device, std::vector<float>(reals.begin(), reals.end())) : upload(device, reals);
}

std::vector<double> Problem::download_y() const {
  return single ? download_as<float>(*this) : download_as<double>(*this);
}

void Problem::reset_y(Scalars scalars) const {
  constexpr unsigned char not_a_number = 0xff;
  if (scalars.beta == 0)
    device.fill_bytes(y.get(), not_a_number, matrix.rows * real_size(), stream);
  else
    device.copy(y.get(), first_y_.get(), matrix.rows * real_size(), stream);
  stream.synchronize();
}

void Problem::judge(const Contender& contender, Scalars scalars, Verdict& verdict) const {
  const double epsilon = single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const double smallest = single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const double alpha = rounded(scalars.alpha);
  const double beta = rounded(scalars.beta);
  reset_y(scalars);
  contender.multiply(scalars);
  const std::vector<double> result = download_y();
  int wrong = 0;
  int first_wrong = 0;
  for (int row = 0; row < matrix.rows; ++row) {
    // The last term allows for products that underflow.
    const double scale = std::abs(alpha) * magnitude_[row] + std::abs(beta * host_y_[row]) +
                         smallest / epsilon * std::max(1.0, std::abs(alpha));
    if (!(scale < largest()))
      throw InputError(fmt::format("with this alpha and beta, row {} of {} overflows", row + 1, matrix.name));
    const double error = std::abs(result[row] - (alpha * product_[row] + beta * host_y_[row])) / scale;
    verdict.error = std::max(verdict.error, std::isnan(error) ? std::numeric_limits<double>::infinity() : error);
    // Rounding stays below this bound in any order of summation.
    const bool right = error <= (matrix.length(row) + 4.0) * epsilon;
    if (!right && wrong++ == 0) first_wrong = row;
  }
  if (wrong > verdict.wrong_rows) verdict = {verdict.error, wrong, first_wrong};
}

Verdict Problem::verify(const Contender& contender, Scalars scalars) const {
  Verdict verdict;
  judge(contender, scalars, verdict);
  judge(contender, {.alpha = -0.625, .beta = scalars.beta == 0 ? 0.375 : 0}, verdict);
  return verdict;
}

std::vector<double> Problem::time(const Contender& contender, Scalars scalars, int count) const {
  std::vector<double> samples(count);
  std::vector<Event> events;
  while (!contender.on_host && std::ssize(events) <= count) events.push_back(device.event());
  reset_y(scalars);
  contender.multiply(scalars);
  if (contender.on_host) {
    for (double& sample : samples) {
      const Stopwatch watch;
      contender.multiply(scalars);
      sample = watch.milliseconds();
    }
    return samples;
  }
  events[0].record(stream);
  for (int i = 1; i <= count; ++i) {
    contender.multiply(scalars);
    events[i].record(stream);
  }
  for (int i = 0; i < count; ++i) samples[i] = events[i + 1].milliseconds_since(events[i]);
  return samples;
}

double Problem::bytes(Scalars scalars) const {
  const double nonzeros = matrix.nonzeros();
  const double reals = nonzeros + matrix.columns + matrix.rows * (scalars.beta == 0 ? 1.0 : 2.0);
  return reals * static_cast<double>(real_size()) + (nonzeros + matrix.rows + 1) * sizeof(int);
}

} // namespace kiln::bench
