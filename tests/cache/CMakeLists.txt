add_library(kiln_cache_test_support STATIC)
kiln_sources(kiln_cache_test_support common)
target_link_libraries(kiln_cache_test_support PUBLIC kiln_test_support)

# `unit` takes the cache alone; `builds` goes through the public API and the command, with real compilers.
kiln_add_tests(cache unit builds)
kiln_add_tests(stress stress)
foreach(target test_cache test_stress)
  target_link_libraries(${target} PRIVATE kiln_cache_test_support)
  add_dependencies(${target} kiln_command kiln_worker)
endforeach()

set(_kiln_program_links kiln_internal)
kiln_add_program(cache_test_program embedded/farm.json BUNDLE cpu cpu:warp64 CONFIG embedded/site.json)
target_link_libraries(test_cache PRIVATE cache_test_program)
