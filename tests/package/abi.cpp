// The binary interface of libkiln.so.2: these layouts, and the symbols in exports.txt.
// A release that changes a layout, or changes or drops a symbol, raises SOVERSION in tools/cmake/Library.cmake, so that
// an application that was not rebuilt keeps its old library. Adding a symbol needs no more than its line, and a new
// option comes out of its struct's `room`.

#include <kiln/kiln.hpp>
#include <kiln/selftest.hpp>
#include <kiln/tune.hpp>

#if defined(__GLIBCXX__) && defined(__LP64__)
namespace kiln {

static_assert(sizeof(Location) == 40);
static_assert(sizeof(Note) == 72);
static_assert(sizeof(Diagnostic) == 192);
static_assert(sizeof(Error) == 32);
static_assert(sizeof(Target) == 120);
static_assert(sizeof(Value) == 40);
static_assert(sizeof(Origin) == 136);
static_assert(sizeof(Parameter) == 448);
static_assert(sizeof(Resources) == 36);
static_assert(sizeof(CompiledKernel) == 112);
static_assert(sizeof(Binary) == 64);
static_assert(sizeof(CacheOptions) == 168);
static_assert(sizeof(CompileProgress) == 24);
static_assert(sizeof(CompileOptions) == 408);
static_assert(sizeof(CompilerStatus) == 112);
static_assert(sizeof(Grid) == 160);
static_assert(sizeof(TemplateArgument) == 32);
static_assert(sizeof(Variable) == 16);
static_assert(sizeof(StreamRef) == 16);
static_assert(sizeof(DeviceInfo) == 144);
static_assert(sizeof(DeviceList) == 56);
static_assert(sizeof(TuneStep) == 208);
static_assert(sizeof(TuneTrial) == 104);
static_assert(sizeof(TuneProgress) == 72);
static_assert(sizeof(TuneOptions) == 840);
static_assert(sizeof(TuneResult) == 192);
static_assert(sizeof(selftest::Instructions) == 104);
static_assert(sizeof(selftest::Finding) == 240);
static_assert(sizeof(selftest::KernelResult) == 136);
static_assert(sizeof(selftest::SweepResult) == 12);
static_assert(sizeof(selftest::TargetResult) == 152);
static_assert(sizeof(selftest::Change) == 184);
static_assert(sizeof(selftest::Report) == 168);
static_assert(sizeof(selftest::Step) == 48);
static_assert(sizeof(selftest::Options) == 640);
static_assert(sizeof(detail::ArgumentType) == 32);
static_assert(sizeof(detail::EmbeddedFile) == 40);

} // namespace kiln
#endif
