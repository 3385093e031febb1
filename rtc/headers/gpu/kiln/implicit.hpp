#pragma once

// What nvcc and hipcc give with no #include, and no standard header has. kiln includes this if a source needs it.
#ifdef KILN_GIVES_uint
typedef unsigned uint;
#endif
#ifdef KILN_GIVES_ushort
typedef unsigned short ushort;
#endif
#ifdef KILN_GIVES_ulong
typedef unsigned long ulong;
#endif
#ifdef KILN_GIVES_ssize_t
typedef long ssize_t;
#endif

#define register

#ifndef __CUDACC_RTC__
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif
