add_executable(test_device_header)
kiln_sources(test_device_header .)
target_link_libraries(test_device_header PRIVATE kiln_test_support)
add_dependencies(test_device_header kiln_worker)

kiln_add_suites(device_header cuda hip cpu cpu_warp64)
