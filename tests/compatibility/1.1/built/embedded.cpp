// Written by kiln_add_program.
#include <app/program.hpp>

#pragma GCC diagnostic ignored "-Woverlength-strings"

namespace {
constexpr auto text_0 = std::string_view("#include <app/params.hpp>\012#include <kiln/device.hpp>\012\012#ifndef FROM_CMAKE\012#define FROM_CMAKE 0\012#endif\012\012struct Pair {\012  int first, second;\012};\012\012__constant__ int offset;\012\012__global__ void work(int* out) {\012  kiln::wait_for_previous_kernel();\012  if (threadIdx.x == 0) *out = offset + 1000 * blockDim.x + 10 * app::params::choice + FROM_CMAKE;\012  kiln::let_next_kernel_start();\012}\012\012template <class T, int N> __global__ void put(T* out) { *out = N; }\012", 439);
constexpr kiln::detail::EmbeddedFile files[] = {
    {std::string_view("app.cu", 6), text_0, 0},
};
} // namespace

kiln::Program app::program() {
  return kiln::detail::embedded_program(std::string_view("tests/compatibility/1.1/app/app.json", 36),
    std::string_view("{\012  \042name\042: \042app\042,\012  \042shared_types\042: [\042Pair\042],\012  \042constants\042: {\042choice\042: {\042default\042: 3, \042min\042: 1, \042max\042: 6, \042tune\042: true}},\012  \042kernels\042: {\012    \042work\042: {\042source\042: \042app.cu\042, \042threads\042: 64, \042threads_at_launch\042: true},\012    \042put\042: {\042source\042: \042app.cu\042, \042threads\042: 1, \042instances\042: [\042int, 2\042]}\012  }\012}\012", 292),
    ::files,
    std::string_view("", 0),
    std::string_view("-I \012-DFROM_CMAKE=7\012\012", 20), 
#line 1 "tests/compatibility/1.1/app/"
    __FILE__);
}
