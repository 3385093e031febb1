#pragma once

#include <kiln/settings.hpp>

#include <typeinfo>

namespace kiln {

namespace detail {
struct ImageData;
}

/// What the compiler made of a kernel. All 0 on the CPU but `max_threads` and `warp_size`.
struct Resources {
  int registers = 0;        ///< Per thread; on AMD the vector registers, accumulation ones included.
  int scalar_registers = 0; ///< AMD only.
  int spill_bytes = 0;
  int stack_bytes = 0;
  int shared_bytes = 0;   ///< Static.
  int max_threads = 0;    ///< The bound in the binary; 0 if it has none.
  int min_blocks = 0;     ///< NVIDIA's second bound, as the compiler kept it; 0 if none.
  int waves_per_simd = 0; ///< AMD's, likewise.
  int warp_size = 0;
};

struct CompiledKernel {
  std::string name{};
  std::string signature{}; ///< "void(const Hit*, int*, int)"
  Resources resources{};
  bool cached = false;    ///< This compile found it in a cache or a bundle.
  std::size_t binary = 0; ///< Its index in `Image::binaries()`.
};

/// Views into the image.
struct Binary {
  std::string_view name;     ///< A file name, unique in the image.
  std::string_view code;     ///< A cubin or PTX, an AMD code object, or a shared object.
  std::string_view assembly; ///< With `CompileOptions::assembly`.
  std::string_view digest;   ///< Of the target, flags, values and sources that it was made from.
};

/// Compiled kernels and the settings baked into them. Immutable and cheap to copy; needs no device.
class KILN_API Image {
public:
  [[nodiscard]] const Settings& settings() const noexcept;
  [[nodiscard]] const std::vector<CompiledKernel>& kernels() const noexcept;
  /// Throws InputError, saying why the image lacks it.
  [[nodiscard]] const CompiledKernel& kernel(std::string_view name) const;
  [[nodiscard]] std::vector<Binary> binaries() const;
  /// The compiler that made it: "NVRTC 13.0", or for kernels of both kinds "NVRTC 13.0 and nvcc 13.0".
  [[nodiscard]] std::string compiler() const;
  /// The compilers' warnings, each once, cached or not.
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const noexcept;

  /// Throws InputError unless every binary that has this one of the "shared_types" gives it the size and alignment of
  /// the host's T. `name` is needed only where the defaults file spells it otherwise, as by an alias.
  template <class T> void check_type(std::string_view name = {}) const {
    check_layout(name, typeid(T), sizeof(T), alignof(T));
  }

private:
  void check_layout(std::string_view name, const std::type_info& host, std::size_t size, std::size_t alignment) const;

  friend struct detail::Access;
  explicit Image(std::shared_ptr<const detail::ImageData> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const detail::ImageData> impl_;
};

} // namespace kiln
