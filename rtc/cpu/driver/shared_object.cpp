#include "rtc/cpu/driver/shared_object.hpp"

#include "rtc/toolchain/elf.hpp"
#include "src/support/system.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <map>

namespace kiln::rtc::cpu {
namespace {

void check_stamp(const ElfFile& file, int warp_size) {
  abi::Stamp stamp{};
  // It has one from each object, all alike.
  if (const ElfFile::Section* section = file.section(stamp_section); section && section->bytes.size() >= sizeof stamp)
    std::memcpy(&stamp, section->bytes.data(), sizeof stamp);
  if (stamp.abi_version != abi::abi_version) throw DeviceError("the binary was not made by this kiln's CPU back end");
  if (stamp.warp_size != warp_size)
    throw DeviceError(
        fmt::format("the binary was compiled for warp size {}, but the device has {}", stamp.warp_size, warp_size));
  if (stamp.instruction_level > instruction_level())
    throw DeviceError(fmt::format("the binary was compiled for {}, which this processor lacks; compile it here",
                                  instruction_set(stamp.instruction_level)));
}

/// The loader takes a name that it has seen for the object that it then loaded, and a descriptor's number comes
/// round again. So the name also spells the file's inode, in path components that change nothing.
std::string unique_name(const Descriptor& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  // By the process's number: a debugger opens this name too, and to it `self` is itself.
  std::error_code error;
  const std::filesystem::path process = std::filesystem::canonical("/proc/self", error);
  if (error) throw DeviceError("the CPU back end needs /proc to load a binary: " + error.message());
  std::string name = process.string() + "/fd/";
  for (auto inode = status.st_ino; inode != 0; inode /= 2) name += inode % 2 != 0 ? "./" : "/";
  return name + std::to_string(file.get());
}

Handle<void*> map_copy(std::string_view code) {
  const Descriptor file = memory_file("kiln-kernels");
  if (!write_all(file.get(), code)) throw DeviceError("cannot hold a binary in memory: " + errno_text(errno));
  void* library = ::dlopen(unique_name(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw DeviceError(fmt::format("cannot load the binary: {}", ::dlerror()));
  return {library, [](void* handle) { ::dlclose(handle); }};
}

class HostFunction final : public Function {
public:
  HostFunction(const abi::Launcher& launcher, int warp_size, Pools& pool)
      : launcher_(launcher), warp_size_(warp_size), pool_(pool) {}

  [[nodiscard]] Resources resources() const override {
    const auto [x, y, z] = launcher_.threads;
    return {.max_threads = static_cast<int>(x * y * z), .warp_size = warp_size_};
  }

  [[nodiscard]] int resident_blocks(int /*threads*/, std::size_t shared_bytes) const override {
    return shared_bytes <= max_shared_ ? 1 : 0;
  }

  [[nodiscard]] std::int64_t blocks_at_once(const LaunchShape& shape) const override {
    return resident_blocks(0, shape.shared_bytes);
  }

  void launch(const LaunchShape& shape, void* /*stream*/, void** arguments) const override {
    if (launcher_.threads[0] != 0 && !std::ranges::equal(shape.threads, launcher_.threads))
      throw DeviceError("the kernel was compiled for blocks of another size");
    if (shape.shared_bytes > max_shared_)
      throw DeviceError(
          fmt::format("{} bytes of shared memory were asked for, but the CPU has {}", shape.shared_bytes, max_shared_));
    pool_->run({&launcher_, shape, arguments, static_cast<unsigned>(warp_size_)});
  }

private:
  const abi::Launcher& launcher_;
  int warp_size_;
  Pools& pool_;
  std::size_t max_shared_ = max_shared_bytes();
};

class SharedObject final : public LoadedBinary {
public:
  SharedObject(const Binary& binary, int warp_size, Pools& pool) : warp_size_(warp_size), pool_(pool) {
    const ElfFile file(binary.code);
    check_stamp(file, warp_size);
    library_ = map_copy(binary.code);
    link_map* mapped = nullptr;
    ::dlinfo(library_.get(), RTLD_DI_LINKMAP, static_cast<void*>(&mapped));
    // Not dlsym: variables are hidden, so that no other binary's can stand in for them, and some are static.
    std::map<std::string_view, int> seen;
    for (const ElfFile::Symbol& symbol : file.symbols)
      if (symbol.type == STT_OBJECT)
        objects_.emplace(copy_name(symbol.name, seen[symbol.name]++),
                         reinterpret_cast<void*>(mapped->l_addr + symbol.value));
  }

  [[nodiscard]] std::unique_ptr<Function> function(const KernelSymbol& kernel) const override {
    return std::make_unique<HostFunction>(*static_cast<const abi::Launcher*>(find(kernel.symbol)), warp_size_, pool_);
  }

  [[nodiscard]] void* address(const VariableSymbol& variable) const override { return find(variable.symbol); }

private:
  [[nodiscard]] void* find(const std::string& symbol) const {
    const auto found = objects_.find(symbol);
    if (found == objects_.end()) throw DeviceError("the binary has no symbol '" + symbol + "'");
    return found->second;
  }

  int warp_size_;
  Pools& pool_;
  Handle<void*> library_;
  std::map<std::string, void*> objects_;
};

} // namespace

std::unique_ptr<LoadedBinary> load_shared_object(const Binary& binary, int warp_size, Pools& pool) {
  return std::make_unique<SharedObject>(binary, warp_size, pool);
}

} // namespace kiln::rtc::cpu
