// Included again after CCCL, whose own is not a constant expression.
#undef offsetof
#ifdef __CUDACC_RTC__
#define offsetof(type, member) ((::size_t)__INTADDR__(&((type*)0)->member))
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
