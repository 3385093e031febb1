# The benchmarks of kiln itself. Those that `kiln bench` runs are part of the command: see commands.cmake.

# Makes bin/bench_NAME from the current folder. `tools/dev bench` runs each of them with no arguments.
function(kiln_add_benchmark name)
  add_executable(bench_${name})
  kiln_sources(bench_${name} .)
  target_link_libraries(bench_${name} PRIVATE kiln_internal)
endfunction()

kiln_add_subdirectories(.)
