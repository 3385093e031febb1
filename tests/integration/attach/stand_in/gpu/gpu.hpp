#pragma once

#include "tests/integration/attach/stand_in/gpu/execution.hpp"

#include <cuda.h>

#include <list>
#include <mutex>
#include <set>
#include <vector>

// A GPU whose memory is the host's, and whose clock moves only by what the application says of each launch. It loads
// real machine code, but cannot run it.
struct CUfunc_st {
  CUmod_st* module = nullptr;
  std::string symbol{};
  std::string code{};
  std::vector<std::size_t> parameter_sizes{};
  std::map<int, int> attributes{};
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions{};
  std::map<std::string, std::string> variables{};
  bool is_the_applications = false;
};

namespace stand_in {

struct Allocation {
  std::string bytes;
  bool is_the_hosts;
};

struct Gpu {
  std::recursive_mutex mutex;
  std::list<CUmod_st> modules;
  std::map<const char*, Allocation, std::greater<>> memory;
  std::set<const void*> capturing;
  double clock = 0;

  /// From a cubin.
  CUmod_st& load(std::string_view code);
  void* allocate(std::size_t bytes, bool is_the_hosts);
  /// Null if the address is in none.
  [[nodiscard]] const Allocation* allocation_at(const void* address);
  void execute(const CUfunc_st& function, unsigned threads, void** arguments, bool is_replay);
};

[[nodiscard]] Gpu& gpu();

} // namespace stand_in
