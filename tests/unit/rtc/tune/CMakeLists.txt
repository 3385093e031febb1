kiln_add_tests(tune cases)
add_dependencies(test_tune kiln_command kiln_worker tune_subject)
if(KILN_BUILD_EXAMPLES)
  add_dependencies(test_tune macro_kernel)
endif()

# An application for `kiln tune` to supervise.
add_executable(tune_subject)
kiln_sources(tune_subject subject)
target_link_libraries(tune_subject PRIVATE kiln_internal)
