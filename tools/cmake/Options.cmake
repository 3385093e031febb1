include(CMakeDependentOption)

option(KILN_WITH_CUDA "Build the CUDA back end, if the toolkit's headers are found" ON)
option(KILN_WITH_HIP "Build the AMD back end" ON)
option(KILN_WITH_CPU "Build the CPU back end, which needs Boost.Context" ON)
option(KILN_WITH_SELFTEST "Build the self-test" ON)
option(KILN_WITH_TUNER "Build the tuner, which needs Eigen" ON)
option(KILN_WITH_ATTACH "Build kiln::attach and the reader of applications, which need libzstd and liblz4" ON)
option(KILN_WITH_COMMAND "Build the kiln command, which needs CLI11" ON)
cmake_dependent_option(KILN_WITH_BENCHMARKS "Build `kiln bench`" ON "KILN_WITH_COMMAND;KILN_WITH_TUNER" OFF)

set(kiln_has_every_part OFF) # But for CUDA, whose headers may be missing.
set(kiln_tests_by_default OFF)
if(KILN_WITH_HIP AND KILN_WITH_CPU AND KILN_WITH_SELFTEST AND KILN_WITH_ATTACH AND KILN_WITH_BENCHMARKS)
  set(kiln_has_every_part ON)
  set(kiln_tests_by_default ${PROJECT_IS_TOP_LEVEL})
endif()
option(KILN_BUILD_TESTS "Build the tests, and the benchmarks of kiln itself" ${kiln_tests_by_default})
option(KILN_BUILD_EXAMPLES "Build the examples" ${kiln_tests_by_default})
# ThreadSanitizer runs one test program, which needs only the library.
if((KILN_BUILD_TESTS OR KILN_BUILD_EXAMPLES) AND NOT kiln_has_every_part AND NOT KILN_SANITIZE STREQUAL "thread")
  message(FATAL_ERROR "kiln's tests and examples need every part but CUDA: add -DKILN_BUILD_TESTS=OFF "
                      "-DKILN_BUILD_EXAMPLES=OFF, or switch the parts on")
endif()

option(KILN_INSTALL "Install the command and the files for developers, beside the library and its worker"
       ${PROJECT_IS_TOP_LEVEL})
option(KILN_WERROR "Treat warnings as errors" OFF)
option(KILN_UNITY "Compile each folder as one unit: faster from scratch, slower after an edit" ON)
set(KILN_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
set(KILN_HIP_ROOT "" CACHE PATH "A prefix to search for hiprtc at run time, after the user's own")
