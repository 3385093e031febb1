# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_KILN_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(heat LANGUAGES CXX CUDA)

add_executable(heat main.cu)

find_package(kiln 1.0 REQUIRED)                  # kiln
kiln_add_program(heat_kernels heat.json)         # kiln
target_link_libraries(heat PRIVATE heat_kernels) # kiln
target_compile_options(heat PRIVATE -std=c++20)  # kiln; from CMake 3.25.2 on, CUDA_STANDARD 20 does it too
