kiln_add_test_program(cpu)
add_dependencies(test_cpu kiln_worker)

kiln_add_suites(cpu warp32 warp64 clang)
