find_package(GTest 1.12 CONFIG REQUIRED)
include(GoogleTest)

# Optimising the tests would take minutes and save seconds.
add_compile_options(-O0)

add_library(kiln_test_support STATIC)
# Not as one: the cache's `Project` must stay out of the programs that have a `Project` of their own.
kiln_sources(kiln_test_support support)
target_link_libraries(kiln_test_support PUBLIC kiln_internal GTest::gmock)
set(all_skipped 77) # The exit code of a test program.
target_compile_definitions(kiln_test_support PUBLIC KILN_ALL_SKIPPED=${all_skipped})
target_precompile_headers(kiln_test_support PRIVATE support/support.hpp)

# Makes bin/test_NAME from the .cpp files in the current folder, or in the folders given.
function(kiln_add_test_program name)
  add_executable(test_${name})
  if(ARGN)
    kiln_sources(test_${name} AS_ONE ${ARGN})
  else()
    kiln_sources(test_${name} .)
  endif()
  target_link_libraries(test_${name} PRIVATE kiln_test_support)
  target_precompile_headers(test_${name} REUSE_FROM kiln_test_support)
endfunction()

# The same, and makes each of its tests one of CTest's.
function(kiln_add_tests name)
  kiln_add_test_program(${name} ${ARGN})
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600 LABELS ${name} SKIP_RETURN_CODE ${all_skipped})
endfunction()

# Runs bin/test_NAME once for each of its parameters, whose tests share one compile, and once for the rest. Tests that
# need no device are kept apart, so that a parameter whose device is missing shows as skipped.
function(kiln_add_suites name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" WITHOUT_DEVICE "")
  function(add_suite suite filter)
    add_test(NAME ${name}.${suite} COMMAND test_${name} --gtest_filter=${filter})
    set_tests_properties(${name}.${suite} PROPERTIES TIMEOUT 600 LABELS ${name} SKIP_RETURN_CODE ${all_skipped})
  endfunction()
  add_suite(common -*/*)
  foreach(parameter IN LISTS arg_UNPARSED_ARGUMENTS)
    add_suite(${parameter} */${parameter}-*/${arg_WITHOUT_DEVICE}.*)
    if(arg_WITHOUT_DEVICE)
      add_suite(${arg_WITHOUT_DEVICE}.${parameter} */${arg_WITHOUT_DEVICE}.*/${parameter})
    endif()
  endforeach()
endfunction()

# Only CI must have every compiler.
function(skip_without_compiler test)
  if(NOT DEFINED ENV{CI})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 3)
  endif()
endfunction()

if(KILN_SANITIZE STREQUAL "thread")
  add_subdirectory(integration/concurrency)
  return()
endif()

# The defaults files in params/, beside which lie overrides and schemas.
file(GLOB shipped_programs CONFIGURE_DEPENDS ${kiln_SOURCE_DIR}/params/*.json)
list(FILTER shipped_programs EXCLUDE REGEX "[.](schema|site)[.]json$")

foreach(parent IN ITEMS unit unit/include unit/tools integration .)
  kiln_add_subdirectories(${parent})
endforeach()
