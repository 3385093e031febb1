kiln_add_test_program(device_header)
add_dependencies(test_device_header kiln_worker)

kiln_add_suites(device_header cuda hip cpu cpu_warp64)
