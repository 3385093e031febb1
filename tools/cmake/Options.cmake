include(CMakeDependentOption)

option(KILN_WITH_CUDA "Build the CUDA back end, if the toolkit's headers are found" ON)
option(KILN_WITH_HIP "Build the AMD back end" ON)
option(KILN_WITH_CPU "Build the CPU back end, which needs Boost.Context" ON)
option(KILN_WITH_SELFTEST "Build the self-test" ON)
option(KILN_WITH_TUNER "Build the tuner, which needs Eigen" ON)
option(KILN_WITH_COMMAND "Build the kiln command, which needs CLI11" ON)
cmake_dependent_option(KILN_WITH_BENCHMARKS "Build `kiln bench`" ON "KILN_WITH_COMMAND;KILN_WITH_TUNER" OFF)

set(kiln_all_but_cuda KILN_WITH_HIP KILN_WITH_CPU KILN_WITH_SELFTEST KILN_WITH_BENCHMARKS)
cmake_dependent_option(KILN_BUILD_TESTS "Build the tests, and the benchmarks of kiln itself" ${PROJECT_IS_TOP_LEVEL}
                       "${kiln_all_but_cuda}" OFF)
cmake_dependent_option(KILN_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL} "${kiln_all_but_cuda}" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT (KILN_WITH_HIP AND KILN_WITH_CPU AND KILN_WITH_SELFTEST AND KILN_WITH_BENCHMARKS))
  message(STATUS "kiln: a part is switched off, so there are no tests and no examples")
endif()

option(KILN_INSTALL "Install the command and the files for developers, beside the library and its worker"
       ${PROJECT_IS_TOP_LEVEL})
option(KILN_WERROR "Treat warnings as errors" OFF)
option(KILN_UNITY "Compile each folder as one unit: faster from scratch, slower after an edit" ON)
set(KILN_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
set(KILN_HIP_ROOT "" CACHE PATH "A prefix to search for hiprtc at run time, after the user's own")
