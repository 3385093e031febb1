add_executable(test_device_header)
kiln_sources(test_device_header .)
target_link_libraries(test_device_header PRIVATE kiln_test_support)
add_dependencies(test_device_header kiln_worker)

# One process for each target, because its tests share one compile.
foreach(entry IN ITEMS "cuda;*/cuda" "hip;*/hip" "cpu;*/cpu" "cpu_warp64;*/cpu_warp64" "compile_only;-*/*")
  list(POP_FRONT entry name filter)
  add_test(NAME device_header.${name} COMMAND test_device_header --gtest_filter=${filter})
  set_tests_properties(device_header.${name} PROPERTIES TIMEOUT 600 LABELS device_header)
endforeach()
