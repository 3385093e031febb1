add_executable(test_cpu)
kiln_sources(test_cpu .)
target_link_libraries(test_cpu PRIVATE kiln_test_support)
add_dependencies(test_cpu kiln_worker)

# One process for each compiler and warp size, because its tests share one compile.
foreach(entry IN ITEMS "warp32;*/warp32" "warp64;*/warp64" "clang;*/clang" "common;-*/*")
  list(POP_FRONT entry name filter)
  add_test(NAME cpu.${name} COMMAND test_cpu --gtest_filter=${filter})
  set_tests_properties(cpu.${name} PROPERTIES TIMEOUT 600 LABELS cpu)
endforeach()
