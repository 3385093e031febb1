kiln_add_benchmark(cpu)
set(_kiln_program_links kiln_internal)
kiln_add_program(bench_cpu_kernels loops.json)
target_link_libraries(bench_cpu PRIVATE bench_cpu_kernels)
add_dependencies(bench_cpu kiln_worker)

# The loops by hand get the optimisation that kernels get, whatever the build type.
target_compile_options(bench_cpu PRIVATE -O3 -ffp-contract=fast)
