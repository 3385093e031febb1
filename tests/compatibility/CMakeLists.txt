add_subdirectory(1.0)
kiln_sources(compatibility_1_0)
add_dependencies(compatibility_1_0 kiln_worker)

add_subdirectory(1.1)
kiln_sources(compatibility_1_1)

add_subdirectory(1.2)
kiln_sources(compatibility_1_2)

kiln_add_tests(compatibility cases)
add_dependencies(test_compatibility kiln_command compatibility_1_0 compatibility_1_1 compatibility_1_2)
