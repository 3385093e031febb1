# An old version on purpose: kiln's functions must not depend on the project's policies.
cmake_minimum_required(VERSION 3.16)
project(app CXX)

if(KILN_URL)
  include(FetchContent)
  FetchContent_Declare(kiln GIT_REPOSITORY ${KILN_URL} GIT_TAG tested)
  FetchContent_MakeAvailable(kiln)
else()
  find_package(kiln 1.0 REQUIRED)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Werror)
kiln_add_program(app_kernels app.json BUNDLE cpu:warp64)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE app_kernels)

enable_testing()
kiln_add_selftest(kernels app_kernels TARGETS cpu)

include(GNUInstallDirs)
set_target_properties(app PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS app)
