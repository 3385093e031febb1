# With the importer, whose tests read settings in the same way.
kiln_add_tests(src . ../tools/import)
target_link_libraries(test_src PRIVATE kiln_import)
add_dependencies(test_src kiln_command)
