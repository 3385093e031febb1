#include "rtc/cuda/driver/binary.hpp"

#include "rtc/cuda/ir/fatbin.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/text.hpp"

#include <fmt/format.h>

namespace kiln::rtc::cuda {
namespace {

/// A launch with attributes, for cuLaunchKernelEx.
class Configuration {
public:
  Configuration(const LaunchShape& shape, void* stream)
      : config_{shape.blocks[0],    shape.blocks[1],
                shape.blocks[2],    shape.threads[0],
                shape.threads[1],   shape.threads[2],
                shape.shared_bytes, static_cast<CUstream>(stream),
                attributes_.data(), 0} {
    if (shape.cluster[0] != 0)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {shape.cluster[0], shape.cluster[1], shape.cluster[2]};
    if (shape.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (shape.overlaps_previous)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
    if (shape.priority) add(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = *shape.priority;
  }
  Configuration(const Configuration&) = delete;
  Configuration& operator=(const Configuration&) = delete;
  ~Configuration() = default;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_[config_.numAttrs++];
    attribute.id = id;
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 4> attributes_{};
  CUlaunchConfig config_;
};

class CudaFunction final : public Function {
public:
  CudaFunction(const Context& context, const LoadedBinary& binary, const DeviceInfo& device, CUfunction function,
               const KernelSymbol& kernel)
      : api_(context.api()), context_(context), native_context_(context.get()), binary_(binary), device_(device),
        function_(function), counts_clusters_(kernel.counts_clusters), needs_cluster_(kernel.needs_cluster) {}

  [[nodiscard]] Resources resources() const override {
    const ContextScope scope = context_.enter();
    return {.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
            .stack_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            .shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
            .max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
            .warp_size = device_.warp_size};
  }

  [[nodiscard]] int resident_blocks(int threads, std::size_t shared_bytes) const override {
    const ContextScope scope = context_.enter();
    allow_shared(shared_bytes);
    int blocks = 0;
    api_.check(api_.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function_, threads, shared_bytes),
               "compute a kernel's occupancy");
    return blocks;
  }

  [[nodiscard]] std::int64_t blocks_at_once(const LaunchShape& shape) const override {
    if (shape.cluster[0] == 0)
      return std::int64_t{resident_blocks(shape.block_size(), shape.shared_bytes)} * device_.multiprocessors;
    const ContextScope scope = context_.enter();
    allow_shared(shape.shared_bytes);
    const Configuration one({shape.cluster, shape.threads, shape.shared_bytes, shape.cluster}, nullptr);
    int clusters = 0;
    api_.check(api_.cuOccupancyMaxActiveClusters(&clusters, function_, one.get()), "compute a kernel's occupancy");
    return std::int64_t{clusters} * shape.cluster[0] * shape.cluster[1] * shape.cluster[2];
  }

  void prepare(int carveout, int blocks_in_a_cluster) override {
    constexpr int largest_portable = 8;
    if (carveout < 0 && blocks_in_a_cluster <= largest_portable) return;
    const ContextScope scope = context_.enter();
    if (carveout >= 0)
      api_.check(api_.cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, carveout),
                 "set a kernel's carve-out");
    if (blocks_in_a_cluster > largest_portable)
      api_.check(api_.cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                 "allow a kernel large clusters");
  }

  [[nodiscard]] void* native() const override {
    const ContextScope scope = context_.enter();
    allow_shared(device_.max_shared_bytes);
    return function_;
  }

  void launch(const LaunchShape& given, void* stream, void** arguments) const override {
    const ContextScope scope(api_, native_context_);
    const LaunchShape shape = for_driver(given);
    allow_shared(shape.shared_bytes);
    if (is_capturing(stream)) binary_.keep_for_graph(stream, {});
    if (shape.cluster[0] != 0 || shape.cooperative || shape.overlaps_previous || shape.priority)
      return api_.check(api_.cuLaunchKernelEx(Configuration(shape, stream).get(), function_, arguments, nullptr),
                        "launch");
    api_.check(api_.cuLaunchKernel(function_, shape.blocks[0], shape.blocks[1], shape.blocks[2], shape.threads[0],
                                   shape.threads[1], shape.threads[2], shape.shared_bytes,
                                   static_cast<CUstream>(stream), arguments, nullptr),
               "launch");
  }

private:
  [[nodiscard]] LaunchShape for_driver(LaunchShape shape) const {
    if (counts_clusters_ && shape.cluster[0] != 0) {
      for (std::size_t axis = 0; axis < 3; ++axis) shape.blocks[axis] /= shape.cluster[axis];
      shape.cluster = {}; // The driver takes it from the binary.
    } else if (needs_cluster_ && shape.cluster[0] == 0) {
      shape.cluster = {1, 1, 1};
    }
    return shape;
  }

  /// The launch itself reports a bad stream.
  [[nodiscard]] bool is_capturing(void* stream) const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream != nullptr && api_.cuStreamIsCapturing(static_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
  }

  [[nodiscard]] int attribute(CUfunction_attribute which) const {
    int value = 0;
    api_.check(api_.cuFuncGetAttribute(&value, which, function_), "ask about a kernel");
    return value;
  }

  // Beyond 48 KiB, static included, a kernel has to opt in. Threads that race here set the same value.
  void allow_shared(std::size_t dynamic_bytes) const {
    if (dynamic_bytes == 0 || opted_in_.load(std::memory_order_acquire)) return;
    const int most = static_cast<int>(device_.max_shared_bytes) - attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    api_.check(api_.cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most),
               "allow a kernel the device's shared memory");
    opted_in_.store(true, std::memory_order_release);
  }

  const DriverApi& api_;
  const Context& context_;
  CUcontext native_context_;
  const LoadedBinary& binary_;
  const DeviceInfo& device_;
  CUfunction function_;
  bool counts_clusters_;
  bool needs_cluster_;
  mutable std::atomic<bool> opted_in_ = false;
};

CUmodule load_module(const Context& context, const DeviceInfo& device, const Binary& binary) {
  const DriverApi& api = context.api();
  const ContextScope scope = context.enter();
  std::array<char, 2048> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const unsigned option_count = binary.extension == ".ptx" ? options.size() : 0;
  CUmodule module = nullptr;
  const CUresult result =
      api.cuModuleLoadDataEx(&module, binary.code.c_str(), option_count, options.data(), values.data());
  if (result == CUDA_SUCCESS) return module;

  Diagnostic failure{.message = fmt::format("cannot load code from {} on {} ({}, a driver for {}): {}",
                                            binary.provenance.compiler, device.name, device.target, device.driver,
                                            api.describe(result)),
                     .log = std::string(trim(log.data()))};
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || result == CUDA_ERROR_INVALID_IMAGE)
    failure.notes.push_back({.message = "if the compiler is the newer of the two, update the driver or name an older "
                                        "NVRTC in KILN_NVRTC"});
  throw DeviceError(std::move(failure));
}

class CudaBinary final : public LoadedBinary {
public:
  CudaBinary(const Context& context, Unloader& unloader, const DeviceInfo& device, const Binary& binary)
      : context_(context), device_(device),
        module_(load_module(context, device, binary),
                [this, &unloader](CUmodule module) { unloader.unload(module, std::move(share_)); }) {}
  CudaBinary(const CudaBinary&) = delete;
  CudaBinary& operator=(const CudaBinary&) = delete;

  [[nodiscard]] std::unique_ptr<Function> function(const KernelSymbol& kernel) const override {
    const ContextScope scope = context_.enter();
    CUfunction function = nullptr;
    const CUresult result = context_.api().cuModuleGetFunction(&function, module_.get(), kernel.symbol.c_str());
    if (result != CUDA_SUCCESS) context_.api().fail(result, "load the kernel " + kernel.symbol);
    return std::make_unique<CudaFunction>(context_, *this, device_, function, kernel);
  }

  [[nodiscard]] void* address(const VariableSymbol& variable) const override {
    const ContextScope scope = context_.enter();
    CUdeviceptr address = 0;
    const CUresult result = context_.api().cuModuleGetGlobal(&address, nullptr, module_.get(), variable.symbol.c_str());
    if (result != CUDA_SUCCESS) context_.api().fail(result, "find the variable " + variable.name);
    return reinterpret_cast<void*>(address);
  }

  const char* keep_for_graph(void* stream, std::string_view bytes) const override {
    return give_to_graph(context_, static_cast<CUstream>(stream), share_, bytes);
  }

  [[nodiscard]] void* native() const override { return module_.get(); }

private:
  const Context& context_;
  const DeviceInfo& device_;
  ModuleShare share_ = std::make_shared<const int>();
  Handle<CUmodule> module_;
};

} // namespace

std::unique_ptr<LoadedBinary> load_binary(const Context& context, Unloader& unloader, const DeviceInfo& device,
                                          const Binary& binary) {
  unloader.unload_unused();
  return std::make_unique<CudaBinary>(context, unloader, device, binary);
}

std::string link_ptx(const Context& context, const std::vector<std::string>& inputs, std::string& log) {
  constexpr std::size_t log_bytes = 1U << 16U;
  const DriverApi& api = context.api();
  const ContextScope scope = context.enter();
  std::string report(log_bytes + 1, '\0');
  std::string errors(log_bytes + 1, '\0');
  std::array options{CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, CU_JIT_ERROR_LOG_BUFFER,
                     CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_LOG_VERBOSE};
  std::array<void*, 5> values{report.data(), reinterpret_cast<void*>(log_bytes), errors.data(),
                              reinterpret_cast<void*>(log_bytes), reinterpret_cast<void*>(1)};
  CUlinkState raw = nullptr;
  api.check(api.cuLinkCreate(options.size(), options.data(), values.data(), &raw), "start the driver's assembler");
  const Handle<CUlinkState> state(raw, [&api](CUlinkState old) { api.cuLinkDestroy(old); });
  void* cubin = nullptr;
  std::size_t size = 0;
  CUresult result = CUDA_SUCCESS;
  for (std::string input : inputs) { // It asks for bytes that it may write.
    const bool is_fatbin = record_at<std::uint32_t>(input, 0) == FatbinHeader().magic;
    if (result == CUDA_SUCCESS)
      result = api.cuLinkAddData(raw, is_fatbin ? CU_JIT_INPUT_FATBINARY : CU_JIT_INPUT_PTX, input.data(),
                                 input.size() + (is_fatbin ? 0 : 1), "kiln", 0, nullptr, nullptr);
  }
  if (result == CUDA_SUCCESS) result = api.cuLinkComplete(raw, &cubin, &size);
  log = fmt::format("{}\n{}\n", report.c_str(), errors.c_str());
  if (result == CUDA_SUCCESS) return {static_cast<const char*>(cubin), size};
  log += fmt::format("error: the driver ({}) cannot assemble this kernel's PTX: {}\n", api.version(),
                     api.describe(result));
  return "";
}

} // namespace kiln::rtc::cuda
