#pragma once

#include <kiln/grid.hpp>
#include <kiln/image.hpp>
#include <kiln/stream.hpp>

#include <typeinfo>

namespace kiln {

namespace detail {
struct KernelData;

/// One parameter of the host's signature. For a pointer, `type`, `size` and `alignment` are of what it points to.
struct ArgumentType {
  const std::type_info* pointer_to_type; ///< `typeid(T*)`, which an incomplete T has too. No const in it.
  std::size_t size;                      ///< 0 for void and for an incomplete type.
  std::size_t alignment;
  bool pointer;
  bool to_const;
};

template <class T> ArgumentType argument_type() {
  using Pointee = std::remove_pointer_t<T>;
  using Plain = std::conditional_t<std::is_function_v<Pointee>, void, std::remove_cv_t<Pointee>>;
  if constexpr (requires { sizeof(std::declval<Plain*>()[0]); })
    return {&typeid(Plain*), sizeof(Plain), alignof(Plain), std::is_pointer_v<T>, std::is_const_v<Pointee>};
  else
    return {&typeid(Plain*), 0, 0, true, std::is_const_v<Pointee>};
}

/// An argument that becomes a T with no loss: a double is refused for a float, and a size_t for an int.
template <class From, class T>
concept PassesAs = std::is_convertible_v<From, T> &&
                   (!std::is_arithmetic_v<T> || requires(From&& from) { T{std::forward<From>(from)}; });
} // namespace detail

/// What every kernel handle offers, whatever its signature. Cheap to copy; keeps its module loaded.
class KILN_API KernelBase {
public:
  [[nodiscard]] const std::string& name() const noexcept;
  /// A baked value: the kernel's own (`items`, `threads`), else the program's.
  template <class T> [[nodiscard]] T value(std::string_view name) const { return value(name).as<T>(); }
  [[nodiscard]] Value value(std::string_view name) const;
  /// The blocks that a launch on `grid` has.
  [[nodiscard]] std::array<std::int64_t, 3> blocks(const Grid& grid) const;
  /// As the driver reports them; 0 where it does not.
  [[nodiscard]] Resources resources() const;
  /// Blocks that one multiprocessor holds at once.
  [[nodiscard]] int resident_blocks() const;

  /// Its `CUfunction` or `hipFunction_t`, and the `CUmodule` or `hipModule_t` that holds it. Null on the CPU.
  [[nodiscard]] void* native() const;
  [[nodiscard]] void* native_module() const;

protected:
  void launch_packed(const Grid& grid, StreamRef stream, void** arguments) const;

private:
  friend struct detail::Access;
  explicit KernelBase(std::shared_ptr<const detail::KernelData> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const detail::KernelData> impl_;
};

template <class Signature> class Kernel;

/// From `Module::kernel()`. Usable from any thread.
template <class... Parameters> class Kernel<void(Parameters...)> : public KernelBase {
public:
  /// Queues the kernel. Throws InputError for a grid that the device cannot take, and DeviceError.
  template <class... Arguments>
    requires(sizeof...(Arguments) == sizeof...(Parameters)) && (detail::PassesAs<Arguments, Parameters> && ...)
  void launch(const Grid& grid, StreamRef stream, Arguments&&... arguments) const {
    launch_exact(grid, stream, std::forward<Arguments>(arguments)...);
  }

private:
  friend class Module;
  explicit Kernel(KernelBase base) : KernelBase(std::move(base)) {}

  static std::vector<detail::ArgumentType> signature() { return {detail::argument_type<Parameters>()...}; }

  void launch_exact(const Grid& grid, StreamRef stream, const Parameters&... values) const {
    std::array<void*, sizeof...(Parameters) + 1> pointers{const_cast<void*>(static_cast<const void*>(&values))...};
    launch_packed(grid, stream, pointers.data());
  }
};

} // namespace kiln
