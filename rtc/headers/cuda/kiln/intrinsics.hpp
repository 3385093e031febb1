#pragma once

// CUDA has 64-bit atomics for `long long` only, and uint64_t is `unsigned long`. Both parameters need a conversion, so
// that any overload of a source's own is the better match.
namespace __kiln {
template <class _Tp, class _Wide> struct __operand_of {
  __operand_of(_Tp __x) : __value(__x) {}
  _Wide __value;
};
template <class> struct __operand {};
template <> struct __operand<long> {
  using type = __operand_of<long, long long>;
};
template <> struct __operand<unsigned long> {
  using type = __operand_of<unsigned long, unsigned long long>;
};
} // namespace __kiln

#define KILN_ATOMIC(name, Wide)                                                                                        \
  template <class _Tp> _Tp name(volatile _Tp* __at, typename __kiln::__operand<_Tp>::type __x) {                       \
    return name((Wide*)__at, (Wide)__x.__value);                                                                       \
  }
#define KILN_ATOMICS(scope)                                                                                            \
  KILN_ATOMIC(atomicAdd##scope, unsigned long long)                                                                    \
  KILN_ATOMIC(atomicExch##scope, unsigned long long)                                                                   \
  KILN_ATOMIC(atomicAnd##scope, unsigned long long)                                                                    \
  KILN_ATOMIC(atomicOr##scope, unsigned long long)                                                                     \
  KILN_ATOMIC(atomicXor##scope, unsigned long long)                                                                    \
  KILN_ATOMIC(atomicMin##scope, decltype(__x.__value))                                                                 \
  KILN_ATOMIC(atomicMax##scope, decltype(__x.__value))                                                                 \
  template <class _Tp>                                                                                                 \
  _Tp atomicCAS##scope(volatile _Tp* __at, typename __kiln::__operand<_Tp>::type __old, decltype(__old) __x) {         \
    return atomicCAS##scope((unsigned long long*)__at, __old.__value, __x.__value);                                    \
  }
KILN_ATOMICS()
KILN_ATOMICS(_block)
KILN_ATOMICS(_system)
#undef KILN_ATOMICS
#undef KILN_ATOMIC

// The part of the runtime API that needs no library. NVRTC has its own only with -rdc.
template <class = void> void cudaGridDependencySynchronize() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
template <class = void> void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
struct CUgraphExec_st;
template <class = void> CUgraphExec_st* cudaGetCurrentGraphExec() {
  CUgraphExec_st* __graph;
  asm("mov.u64 %0, %%current_graph_exec;" : "=l"(__graph));
  return __graph;
}

// GNU's, as templates in case a release has them.
#define KILN_BITS(suffix, Bits, wide)                                                                                  \
  template <class = void> int __builtin_popcount##suffix(Bits __x) { return __popc##wide(__x); }                       \
  template <class = void> int __builtin_clz##suffix(Bits __x) { return __clz##wide(__x); }                             \
  template <class = void> int __builtin_ctz##suffix(Bits __x) { return __ffs##wide(__x) - 1; }
KILN_BITS(, unsigned, )
KILN_BITS(l, unsigned long, ll)
KILN_BITS(ll, unsigned long long, ll)
#undef KILN_BITS
template <class = void> constexpr float __builtin_inff() { return INFINITY; }
