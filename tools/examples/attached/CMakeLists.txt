# A project of its own: cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_KILN_IS_INSTALLED
cmake_minimum_required(VERSION 3.25)
project(orbits LANGUAGES CUDA)

add_executable(orbits orbits.cu)
target_compile_options(orbits PRIVATE --extended-lambda)

find_package(kiln 1.2 REQUIRED)                    # kiln
target_link_libraries(orbits PRIVATE kiln::attach) # kiln
