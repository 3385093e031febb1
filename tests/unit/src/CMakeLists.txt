kiln_add_tests(src .)
add_dependencies(test_src kiln_command)
