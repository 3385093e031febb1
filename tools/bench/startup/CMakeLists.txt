if(NOT KILN_HAS_CUDA)
  return()
endif()

add_executable(startup_timer)
kiln_sources(startup_timer .)
target_link_libraries(startup_timer PRIVATE kiln_internal)
add_dependencies(startup_timer kiln_command)

configure_file(startup.py ${kiln_BINARY_DIR}/bin/bench_startup COPYONLY)
foreach(module startup_workload startup_templates startup_reconstruction startup_memory)
  configure_file(${module}.py ${kiln_BINARY_DIR}/bin/${module}.py COPYONLY)
endforeach()
