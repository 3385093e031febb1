# Through the public API and the command, with real compilers.
kiln_add_tests(cached_builds builds)
add_dependencies(test_cached_builds kiln_command)

kiln_add_tests(stress stress)
add_dependencies(test_stress kiln_command)

set(_kiln_program_links kiln_internal)
kiln_add_program(cache_test_program embedded/farm.json BUNDLE cpu cpu:warp64 CONFIG embedded/site.json)
target_link_libraries(test_cached_builds PRIVATE cache_test_program)
