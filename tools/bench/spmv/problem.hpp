#pragma once

#include "tools/bench/matrix/csr.hpp"

#include <kiln/buffer.hpp>

#include <functional>

namespace kiln::bench {

struct Scalars {
  double alpha = 1;
  double beta = 0;
};

/// One way to compute the product, ready to run.
struct Contender {
  std::string name{};
  std::function<void(Scalars)> multiply{};
  double setup_ms = 0;
  bool on_host = false; ///< It does not use the stream, and returns when it is done.
};

struct Verdict {
  /// The largest error of a row, relative to the sum of its terms' sizes.
  double error = 0;
  int wrong_rows = 0;
  int first_wrong_row = 0;
};

/// A matrix and two vectors on a device, which all contenders share, and the host's result to judge them by.
class Problem {
public:
  /// Keeps a reference to the matrix. Throws InputError if the device or the precision cannot hold it.
  Problem(const Device& on, const Csr& input, bool in_float);

  /// Runs it with these scalars, and again with beta zero if it was not, and not zero if it was.
  [[nodiscard]] Verdict verify(const Contender& contender, Scalars scalars) const;
  /// The milliseconds of each of `count` products, after one that is not timed.
  [[nodiscard]] std::vector<double> time(const Contender& contender, Scalars scalars, int count) const;

  /// Of the CSR arrays and the vectors, each moved once.
  [[nodiscard]] double bytes(Scalars scalars) const;
  [[nodiscard]] std::size_t real_size() const { return single ? sizeof(float) : sizeof(double); }

  const Device device;
  const Stream stream;
  const Csr& matrix;
  const bool single;
  std::shared_ptr<void> offsets, indices, values, x, y;

private:
  [[nodiscard]] double rounded(double value) const { return single ? static_cast<float>(value) : value; }
  [[nodiscard]] double largest() const;
  [[nodiscard]] std::shared_ptr<void> upload_reals(const std::vector<double>& reals) const;
  [[nodiscard]] std::vector<double> download_y() const;
  void reset_y(Scalars scalars) const;
  void judge(const Contender& contender, Scalars scalars, Verdict& verdict) const;

  std::vector<double> host_y_;
  std::shared_ptr<void> first_y_;
  std::vector<double> product_;
  std::vector<double> magnitude_; ///< The product with every term's sign dropped.
};

/// Never null, even for no values.
template <class T> std::shared_ptr<void> upload(const Device& device, const std::vector<T>& values) {
  std::shared_ptr<void> memory = device.allocate(std::max<std::size_t>(values.size(), 1) * sizeof(T));
  if (!values.empty()) device.upload(memory.get(), values.data(), values.size() * sizeof(T));
  return memory;
}

} // namespace kiln::bench
