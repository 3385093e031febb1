if(NOT KILN_BUILD_EXAMPLES)
  return()
endif()

kiln_add_benchmark(late_bounds)
target_link_libraries(bench_late_bounds PRIVATE tracker_core)
add_dependencies(bench_late_bounds kiln_worker)
