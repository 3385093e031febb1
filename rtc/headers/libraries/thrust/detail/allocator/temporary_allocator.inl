#pragma once

#include <thrust/detail/allocator/temporary_allocator.h>

// It throws when a sort finds the device's heap full.
#define throw for (__trap(); false;)
#include <thrust/detail/./allocator/temporary_allocator.inl>
#undef throw
