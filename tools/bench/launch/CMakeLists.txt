if(KILN_HAS_CUDA)
  kiln_add_benchmark(launch)
  add_dependencies(bench_launch kiln_worker)
endif()
