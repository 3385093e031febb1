#include "rtc/hip/driver/binary.hpp"

#include "rtc/backend/handle.hpp"

#include <fmt/format.h>

namespace kiln::rtc::hip {
namespace {

// AMD's devices give a kernel all of their shared memory without being asked.
class HipFunction final : public Function {
public:
  HipFunction(const Context& context, void* function, int multiprocessors)
      : context_(context), function_(function), multiprocessors_(multiprocessors) {}

  [[nodiscard]] Resources resources() const override {
    return {.registers = attribute(FunctionAttribute::registers),
            .stack_bytes = attribute(FunctionAttribute::local_bytes),
            .shared_bytes = attribute(FunctionAttribute::shared_bytes),
            .max_threads = attribute(FunctionAttribute::max_threads)};
  }

  [[nodiscard]] int resident_blocks(int threads, std::size_t shared_bytes) const override {
    int blocks = 0;
    context_.call(&Api::occupancy, &blocks, function_, threads, shared_bytes);
    return blocks;
  }

  [[nodiscard]] std::int64_t blocks_at_once(const LaunchShape& shape) const override {
    return std::int64_t{resident_blocks(shape.block_size(), shape.shared_bytes)} * multiprocessors_;
  }

  [[nodiscard]] void* native() const override { return function_; }

  void launch(const LaunchShape& shape, void* stream, void** arguments) const override {
    if (shape.cooperative)
      return context_.call(&Api::launch_cooperative, function_, shape.blocks[0], shape.blocks[1], shape.blocks[2],
                           shape.threads[0], shape.threads[1], shape.threads[2], shape.shared_bytes, stream, arguments);
    context_.call(&Api::launch, function_, shape.blocks[0], shape.blocks[1], shape.blocks[2], shape.threads[0],
                  shape.threads[1], shape.threads[2], shape.shared_bytes, stream, arguments, nullptr);
  }

private:
  [[nodiscard]] int attribute(FunctionAttribute which) const {
    int value = 0;
    context_.call(&Api::function_attribute, &value, which, function_);
    return value;
  }

  const Context& context_;
  void* function_;
  int multiprocessors_;
};

class HipBinary final : public LoadedBinary {
public:
  HipBinary(Context context, std::string code, int multiprocessors)
      : context_(std::move(context)), multiprocessors_(multiprocessors), code_(std::move(code)) {
    void* module = nullptr;
    context_.call(&Api::load_module, &module, code_.data());
    module_ = {module, [this](void* loaded) {
                 context_.clean_up(
                     &Api::synchronize_device); // Unlike CUDA, HIP does not promise to wait for running kernels.
                 context_.clean_up(&Api::unload_module, loaded);
               }};
  }
  HipBinary(const HipBinary&) = delete;
  HipBinary& operator=(const HipBinary&) = delete;

  [[nodiscard]] std::unique_ptr<Function> function(const OutputKernel& kernel) const override {
    void* function = nullptr;
    context_.call(&Api::module_function, &function, module_.get(), kernel.symbol.c_str());
    return std::make_unique<HipFunction>(context_, function, multiprocessors_);
  }

  [[nodiscard]] void* address(const OutputVariable& variable) const override {
    void* address = nullptr;
    std::size_t bytes = 0;
    context_.call(&Api::module_global, &address, &bytes, module_.get(), variable.symbol.c_str());
    if (bytes != variable.bytes)
      throw DeviceError(
          fmt::format("{} has {} bytes on the device, but {} in the binary", variable.name, bytes, variable.bytes));
    return address;
  }

  [[nodiscard]] void* native() const override { return module_.get(); }

private:
  Context context_;
  int multiprocessors_;
  std::string code_; ///< The runtime keeps pointers into the image that it was given.
  Handle<void*> module_;
};

} // namespace

std::unique_ptr<LoadedBinary> load_binary(const Context& context, const std::string& code, int multiprocessors) {
  return std::make_unique<HipBinary>(context, code, multiprocessors);
}

} // namespace kiln::rtc::hip
