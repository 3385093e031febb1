cmake_minimum_required(VERSION 3.25)
project(app CXX)

find_package(kiln 1.1 REQUIRED COMPONENTS cuda ${MORE_PARTS})
kiln_add_program(app_kernels ../project/app.json)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE app_kernels)
