#pragma once

#include <kiln/kiln.hpp>
#include <kiln/tune.hpp>

#include <thread>

namespace kiln::testing {

/// The step for a kernel `work(int* out)`, which is right if it sets out[0] to 42, and which takes as many
/// milliseconds as it puts in out[1]. They pass on the host, so that a busy machine cannot reorder the candidates.
class Workload {
public:
  explicit Workload(const Device& device) : out_(device, 2) {}

  [[nodiscard]] TuneStep step() {
    return {.run =
                [this](const Module& module) {
                  module.kernel<void(int*)>("work").launch(blocks(1), {}, out_);
                  std::this_thread::sleep_for(std::chrono::milliseconds(out_.download()[1]));
                },
            .reset = [this](const Module&) { out_.fill_bytes(0); },
            .check = [this](const Module&) { return out_.download()[0] == 42; }};
  }

private:
  Buffer<int> out_;
};

} // namespace kiln::testing
