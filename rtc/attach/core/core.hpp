#pragma once

#include <cstddef>
#include <cstdint>

// libkiln-attach: what the hooks of all of a process's files share. The hooks are linked into applications in any
// language, so they and this header use nothing of the C++ library.
namespace kiln::rtc::attach {

struct Dim {
  unsigned x, y, z;

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{x} * y * z; }
};

enum class Vendor { cuda, hip };

/// The real functions of one copy of a runtime. Each file that is linked with static cudart has its own.
struct Runtime {
  Vendor vendor;
  void** (*register_module)(const void* wrapper);
  void (*register_kernel)(void** module, const void* host, const char* name, const char* same_name, int threads, void*,
                          void*, void*, void*, int*);
  void (*unregister_module)(void** module);
  int (*count_devices)(int* count);
  int (*current_device)(int* device);
  int (*device_attribute)(int* value, int attribute, int device);
  int (*kernel_attributes)(void* attributes, const void* kernel);
  int (*resident_blocks)(int* blocks, const void* kernel, int threads, std::size_t shared_bytes);
  int (*node_attribute)(void* node, int attribute, void* value);
  int (*pointer_attributes)(void* attributes, const void* address);
  int (*driver_function)(void** function, const void* kernel); ///< Null in an old HIP.

  /// It has no hook, so linked and preloaded hooks agree on it.
  [[nodiscard]] const void* identity() const { return reinterpret_cast<const void*>(count_devices); }
};

/// Of a launch, and of a graph's node.
constexpr int cooperative_attribute = 2;

struct Launch {
  const void* kernel; ///< Its address on the host, or its handle.
  Dim grid;
  Dim block;
  void** arguments;
  std::size_t shared_bytes;
  void* stream; ///< Null only for the legacy stream.
  bool is_cooperative = false;
  bool has_attributes = false; ///< Other than hints for the scheduler.
};

/// Any other call that the tuner has to know of.
struct Event {
  enum class Kind { work, copy, opaque_copy, begin_capture, end_capture, reset };

  Kind kind;
  // Of a copy. `from` is null for a variable.
  const void* to = nullptr;
  const void* from = nullptr;
  std::size_t row_bytes = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
  void* stream = nullptr;
};

/// A hook's call of the runtime's own function. Only a launch looks at the kernel.
struct RealCall {
  int (*function)(const void* closure, const void* kernel);
  const void* closure;

  int operator()(const void* kernel = nullptr) const { return function(closure, kernel); }
};

/// A kernel with the site's bounds, and its other versions.
struct Pair;

#pragma GCC visibility push(default)

// In place of the runtime's own.
void** register_module(const Runtime& runtime, const void* wrapper) noexcept;
void register_kernel(const Runtime& runtime, void** module, const void* host, const char* name) noexcept;
void unregister_module(const Runtime& runtime, void** module) noexcept;

// A thread may be cancelled in these two.
/// Launches the version that fits.
[[nodiscard]] int launch(const Runtime& runtime, const Launch& launch, RealCall real);
[[nodiscard]] int pass_on(const Runtime& runtime, const Event& event, RealCall real);

/// Null unless an override touches the kernel that has this address on the host, or this handle. It takes no lock.
[[nodiscard]] Pair* find_pair(const Runtime& runtime, const void* kernel) noexcept;
/// CUDA 13 launches a kernel by a handle, and `get` gives that of any version.
void add_handle(const Runtime& runtime, const void* kernel, const void* handle,
                int (*get)(const void** handle, const void* kernel)) noexcept;
/// Those that need the kernel's attributes: number 0 is the copy, and variants follow. Null after the last.
[[nodiscard]] const void* version_in(const Pair& pair, std::size_t number) noexcept;

/// Whether a launch of so many threads a block gets the site's bounds.
[[nodiscard]] bool fits(const Runtime& runtime, const Pair& pair, std::uint64_t threads) noexcept;
/// The kernel or its copy, but no variant. `together` is the number of blocks of a cooperative launch, and else 0.
[[nodiscard]] const void* choose(const Runtime& runtime, const void* kernel, Dim block, std::uint64_t together = 0,
                                 std::size_t shared_bytes = 0) noexcept;
/// Likewise for a graph's node, which is null if it is new.
[[nodiscard]] const void* choose_for_node(const Runtime& runtime, void* node, const void* kernel, Dim grid, Dim block,
                                          std::size_t shared_bytes) noexcept;
/// For launches that no hook will see.
[[nodiscard]] const void* choose_blindly(const Runtime& runtime, const void* kernel) noexcept;
/// The application's own kernel for a copy; any other itself.
[[nodiscard]] const void* site_of(const Runtime& runtime, const void* kernel) noexcept;

[[noreturn]] void stop(int exit_code, const char* message) noexcept;
/// Whether a hook has seen any module.
[[nodiscard]] bool has_modules() noexcept;

#pragma GCC visibility pop

} // namespace kiln::rtc::attach
