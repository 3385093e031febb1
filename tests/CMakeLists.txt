find_package(GTest 1.12 CONFIG REQUIRED)
include(GoogleTest)

# Optimising the tests would take minutes and save seconds.
add_compile_options(-O0)

add_library(kiln_test_support STATIC)
kiln_sources(kiln_test_support AS_ONE support)
target_link_libraries(kiln_test_support PUBLIC kiln_internal GTest::gmock)

# Makes bin/test_NAME from the .cpp files in the current folder, or in the folders given.
function(kiln_add_tests name)
  add_executable(test_${name})
  if(ARGN)
    kiln_sources(test_${name} AS_ONE ${ARGN})
  else()
    kiln_sources(test_${name} .)
  endif()
  target_link_libraries(test_${name} PRIVATE kiln_test_support)
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600 LABELS ${name})
endfunction()

# Only CI must have every compiler.
function(skip_without_compiler test)
  if(NOT DEFINED ENV{CI})
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 3)
  endif()
endfunction()

# The defaults files in params/, beside which lie overrides and schemas.
file(GLOB shipped_programs CONFIGURE_DEPENDS ${kiln_SOURCE_DIR}/params/*.json)
list(FILTER shipped_programs EXCLUDE REGEX "[.](schema|site)[.]json$")

foreach(parent IN ITEMS unit unit/include unit/tools integration .)
  kiln_add_subdirectories(${parent})
endforeach()
