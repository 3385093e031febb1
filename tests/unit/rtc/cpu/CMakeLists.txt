add_executable(test_cpu)
kiln_sources(test_cpu .)
target_link_libraries(test_cpu PRIVATE kiln_test_support)
add_dependencies(test_cpu kiln_worker)

kiln_add_suites(cpu warp32 warp64 clang)
