#pragma once

namespace std {

using ::abs, ::labs, ::llabs, ::fpclassify, ::isfinite, ::isgreater, ::isgreaterequal, ::isinf, ::isless, ::islessequal,
    ::islessgreater, ::isnan, ::isnormal, ::isunordered, ::signbit;
using ::acos, ::acosf, ::acosh, ::acoshf, ::asin, ::asinf, ::asinh, ::asinhf, ::atan, ::atanf, ::atan2, ::atan2f,
    ::atanh, ::atanhf, ::cbrt, ::cbrtf, ::ceil, ::ceilf, ::copysign, ::copysignf, ::cos, ::cosf, ::cosh, ::coshf, ::erf,
    ::erff, ::erfc, ::erfcf, ::exp, ::expf, ::exp2, ::exp2f, ::expm1, ::expm1f, ::fabs, ::fabsf, ::fdim, ::fdimf,
    ::floor, ::floorf, ::fma, ::fmaf, ::fmax, ::fmaxf, ::fmin, ::fminf, ::fmod, ::fmodf, ::frexp, ::frexpf, ::hypot,
    ::hypotf, ::ilogb, ::ilogbf, ::ldexp, ::ldexpf, ::lgamma, ::lgammaf, ::llrint, ::llrintf, ::llround, ::llroundf,
    ::log, ::logf, ::log10, ::log10f, ::log1p, ::log1pf, ::log2, ::log2f, ::logb, ::logbf, ::lrint, ::lrintf, ::lround,
    ::lroundf, ::modf, ::modff, ::nan, ::nanf, ::nearbyint, ::nearbyintf, ::nextafter, ::nextafterf, ::pow, ::powf,
    ::remainder, ::remainderf, ::remquo, ::remquof, ::rint, ::rintf, ::round, ::roundf, ::scalbln, ::scalblnf, ::scalbn,
    ::scalbnf, ::sin, ::sinf, ::sinh, ::sinhf, ::sqrt, ::sqrtf, ::tan, ::tanf, ::tanh, ::tanhf, ::tgamma, ::tgammaf,
    ::trunc, ::truncf;
#if __cplusplus >= 202002L
using __kiln::lerp;
#endif

} // namespace std
