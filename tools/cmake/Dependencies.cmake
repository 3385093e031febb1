find_package(Threads REQUIRED)

# A project that builds kiln as a part of itself may have brought its own copy of a library.
# A fourth argument names the switch that does without it.
macro(kiln_find target package version)
  if(NOT TARGET ${target})
    # Given a version, some packages would refuse a later major one.
    find_package(${package} CONFIG)
    if(NOT ${package}_FOUND AND ${ARGC} GREATER 3)
      message(FATAL_ERROR "kiln needs ${package} ${version} or later, unless it is built with -D${ARGV3}=OFF")
    elseif(NOT ${package}_FOUND)
      message(FATAL_ERROR "kiln needs ${package} ${version} or later")
    endif()
    if(${package}_VERSION VERSION_LESS ${version})
      message(FATAL_ERROR "kiln needs ${package} ${version} or later, and ${${package}_DIR} has ${${package}_VERSION}")
    endif()
  endif()
endmacro()
kiln_find(fmt::fmt fmt 9)
kiln_find(nlohmann_json::nlohmann_json nlohmann_json 3.11)
find_path(KILN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
# By its header, since the name of its CMake target changes from version to version.
find_path(KILN_UTFCPP_INCLUDE_DIR utf8/checked.h PATH_SUFFIXES utf8cpp REQUIRED)
if(KILN_WITH_COMMAND)
  kiln_find(CLI11::CLI11 CLI11 2 KILN_WITH_COMMAND)
endif()
if(KILN_WITH_TUNER)
  kiln_find(Eigen3::Eigen Eigen3 3.4 KILN_WITH_TUNER)
endif()
if(KILN_WITH_COMMAND AND KILN_WITH_TUNER AND NOT TARGET ZLIB::ZLIB)
  find_package(ZLIB REQUIRED)
endif()
if(KILN_WITH_ATTACH)
  foreach(name IN ITEMS zstd lz4)
    string(TOUPPER KILN_${name} variable)
    find_path(${variable}_INCLUDE_DIR ${name}.h)
    find_library(${variable} ${name})
    if(NOT ${variable}_INCLUDE_DIR OR NOT ${variable})
      message(FATAL_ERROR "kiln needs lib${name} and its header, unless it is built with -DKILN_WITH_ATTACH=OFF")
    endif()
  endforeach()
endif()
if(KILN_WITH_CPU)
  kiln_find(Boost::headers Boost 1.74 KILN_WITH_CPU)
  # The archive if there is one: kiln needs three small functions, and the shared library ties it to one Boost version.
  find_library(KILN_BOOST_CONTEXT NAMES libboost_context.a boost_context NAMES_PER_DIR HINTS ${Boost_DIR}/../.. REQUIRED)
endif()

# Only the toolkit's headers are needed, for the types of the functions that are opened at run time.
# FindCUDAToolkit would insist on a full toolkit, which NVIDIA's wheels and conda packages are not.
set(KILN_HAS_CUDA OFF)
if(KILN_WITH_CUDA)
  find_program(KILN_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               PATH_SUFFIXES bin)
  cmake_path(GET KILN_NVCC PARENT_PATH nvcc_folder)
  find_path(KILN_CUDA_INCLUDE_DIR nvrtc.h HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ${nvcc_folder}/..
            PATHS /usr/local/cuda PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
  if(KILN_CUDA_INCLUDE_DIR AND EXISTS ${KILN_CUDA_INCLUDE_DIR}/cuda.h)
    set(KILN_HAS_CUDA ON)
    cmake_path(GET KILN_CUDA_INCLUDE_DIR PARENT_PATH KILN_CUDA_ROOT)
    find_library(KILN_CUDART cudart_static HINTS ${KILN_CUDA_ROOT} PATH_SUFFIXES lib64 lib)
  else()
    message(STATUS "kiln: no cuda.h and nvrtc.h, so no CUDA back end; set CUDAToolkit_ROOT to have one")
  endif()
endif()

if(NOT (KILN_HAS_CUDA OR KILN_WITH_HIP OR KILN_WITH_CPU))
  message(FATAL_ERROR "kiln would have no back end: switch on KILN_WITH_HIP or KILN_WITH_CPU, or give it CUDA's headers")
endif()

# By the names that `find_package(kiln COMPONENTS ...)` takes.
set(kiln_parts "")
if(KILN_HAS_CUDA)
  list(APPEND kiln_parts cuda)
endif()
foreach(part IN ITEMS hip cpu selftest tuner attach command benchmarks)
  string(TOUPPER ${part} switch)
  if(KILN_WITH_${switch})
    list(APPEND kiln_parts ${part})
  endif()
endforeach()

set(KILN_HAS_NVTX OFF)
if(KILN_HAS_CUDA AND EXISTS ${KILN_CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
  set(KILN_HAS_NVTX ON)
endif()

add_library(kiln_cuda_headers INTERFACE)
target_compile_definitions(kiln_cuda_headers INTERFACE KILN_HAS_CUDA=$<BOOL:${KILN_HAS_CUDA}>
                           KILN_HAS_NVTX=$<BOOL:${KILN_HAS_NVTX}>)
if(KILN_HAS_CUDA)
  target_include_directories(kiln_cuda_headers SYSTEM INTERFACE ${KILN_CUDA_INCLUDE_DIR})
endif()

# For tests and benchmarks that play an application on the CUDA runtime.
if(KILN_HAS_CUDA AND KILN_CUDART)
  add_library(kiln_cudart INTERFACE)
  target_link_libraries(kiln_cudart INTERFACE kiln_cuda_headers ${KILN_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
endif()
