if(NOT KILN_BUILD_EXAMPLES)
  return()
endif()

kiln_add_benchmark(tracker)
target_link_libraries(bench_tracker PRIVATE tracker_core tracker_kernels_internal)
add_dependencies(bench_tracker kiln_worker)

set(_kiln_program_links kiln_internal)
kiln_add_program(tracker_kernels_internal ${kiln_SOURCE_DIR}/params/tracker.json)
