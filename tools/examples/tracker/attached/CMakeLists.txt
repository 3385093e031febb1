# The tracker with its own launches, from the same kernel files and defaults as with handles.
# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_KILN_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(tracker_attached LANGUAGES CXX CUDA)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../../..)

add_executable(tracker_attached main.cu ../core/detector.cpp ../core/event.cpp ../core/reference.cpp ../core/digest.cpp)
foreach(kernel IN ITEMS neighbours clean starts fit)
  target_sources(tracker_attached PRIVATE ${root}/kernels/tracker/${kernel}.cu)
endforeach()
target_include_directories(tracker_attached PRIVATE .. ${root}/kernels)
target_compile_options(tracker_attached PRIVATE -std=c++20 -O2)
# The kernels and the reference then give the same bits.
target_compile_options(tracker_attached PRIVATE $<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off>)

find_package(kiln 1.2 REQUIRED)
kiln_attach(tracker_attached DEFAULTS ${root}/params/tracker.json)
