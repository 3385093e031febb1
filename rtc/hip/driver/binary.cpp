#include "rtc/hip/driver/binary.hpp"

#include "src/support/handle.hpp"
#include "src/target/limits.hpp"

#include <fmt/format.h>

namespace kiln::rtc::hip {
namespace {

// AMD's devices give a kernel all of their shared memory without being asked.
class HipFunction final : public Function {
public:
  HipFunction(const Context& context, void* function, const DeviceInfo& device, const Resources& compiled)
      : context_(context), function_(function), target_(fmt::format("{}:warp{}", device.target, compiled.warp_size)),
        multiprocessors_(device.multiprocessors), compiled_(compiled) {}

  [[nodiscard]] Resources resources() const override {
    return {.registers = attribute(FunctionAttribute::registers),
            .stack_bytes = attribute(FunctionAttribute::local_bytes),
            .shared_bytes = attribute(FunctionAttribute::shared_bytes),
            .max_threads = attribute(FunctionAttribute::max_threads)};
  }

  /// On RDNA the runtime counts the waves of a work-group processor, but the shared memory of a compute unit.
  [[nodiscard]] int resident_blocks(int threads, std::size_t shared_bytes) const override {
    if (!is_known(target_)) return counted_by_runtime(threads, shared_bytes);
    return occupancy(target_, threads, compiled_, static_cast<int>(shared_bytes)).blocks;
  }

  [[nodiscard]] std::int64_t blocks_at_once(const LaunchShape& shape) const override {
    int blocks = resident_blocks(shape.block_size(), shape.shared_bytes);
    // The runtime refuses a cooperative grid by its own count.
    if (shape.cooperative) blocks = std::min(blocks, counted_by_runtime(shape.block_size(), shape.shared_bytes));
    return std::int64_t{blocks} * multiprocessors_;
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
  [[nodiscard]] int counted_by_runtime(int threads, std::size_t shared_bytes) const {
    int blocks = 0;
    context_.call(&Api::occupancy, &blocks, function_, threads, shared_bytes);
    return blocks;
  }

  [[nodiscard]] int attribute(FunctionAttribute which) const {
    int value = 0;
    context_.call(&Api::function_attribute, &value, which, function_);
    return value;
  }

  const Context& context_;
  void* function_;
  Target target_;
  int multiprocessors_;
  Resources compiled_;
};

class HipBinary final : public LoadedBinary {
public:
  HipBinary(Context context, std::string code, DeviceInfo device)
      : context_(std::move(context)), device_(std::move(device)), code_(std::move(code)) {
    void* module = nullptr;
    context_.call(&Api::load_module, &module, code_.data());
    module_ = {module, [this](void* loaded) {
                 // HIP does not promise to wait for running kernels here, and hipDeviceSynchronize spoils a capture in
                 // any mode. hipFree waits too. If even that fails, the code had better stay.
                 void* byte = nullptr;
                 if (context_.clean_up(&Api::allocate, &byte, 1U) && context_.clean_up(&Api::free, byte))
                   context_.clean_up(&Api::unload_module, loaded);
               }};
  }
  HipBinary(const HipBinary&) = delete;
  HipBinary& operator=(const HipBinary&) = delete;

  [[nodiscard]] std::unique_ptr<Function> function(const KernelSymbol& kernel) const override {
    void* function = nullptr;
    context_.call(&Api::module_function, &function, module_.get(), kernel.symbol.c_str());
    return std::make_unique<HipFunction>(context_, function, device_, kernel.resources);
  }

  [[nodiscard]] void* address(const VariableSymbol& variable) const override {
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
  DeviceInfo device_;
  std::string code_; ///< The runtime keeps pointers into the image that it was given.
  Handle<void*> module_;
};

} // namespace

std::unique_ptr<LoadedBinary> load_binary(const Context& context, const std::string& code, const DeviceInfo& device) {
  return std::make_unique<HipBinary>(context, code, device);
}

} // namespace kiln::rtc::hip
