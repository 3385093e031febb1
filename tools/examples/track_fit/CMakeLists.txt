# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_KILN_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(track_fit LANGUAGES CXX CUDA)

find_package(Eigen3 3.4 REQUIRED)

add_executable(track_fit fit.cu material.cu)
target_include_directories(track_fit PRIVATE include)
target_compile_definitions(track_fit PRIVATE LAYERS=6)
target_compile_options(track_fit PRIVATE -std=c++20 --expt-relaxed-constexpr -diag-suppress=20012)
target_link_libraries(track_fit PRIVATE Eigen3::Eigen)
set_target_properties(track_fit PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

find_package(kiln 1.0 REQUIRED)                       # kiln
kiln_add_program(fit_kernels fit.json USES track_fit) # kiln
target_link_libraries(track_fit PRIVATE fit_kernels)  # kiln
enable_testing()                                      # kiln
kiln_add_selftest(kernels fit_kernels)                # kiln
