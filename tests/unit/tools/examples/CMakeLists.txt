if(NOT KILN_BUILD_EXAMPLES)
  return()
endif()

kiln_add_tests(tracker)
target_link_libraries(test_tracker PRIVATE tracker_core)
set_target_properties(test_tracker PROPERTIES DISABLE_PRECOMPILE_HEADERS ON) # It has other floating-point flags.
target_compile_definitions(test_tracker PRIVATE KILN_TEST_NVCC="$<$<BOOL:${KILN_NVCC}>:${KILN_NVCC}>")
add_dependencies(test_tracker tracker kiln_command kiln_worker)
