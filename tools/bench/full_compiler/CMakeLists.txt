kiln_add_benchmark(full_compiler)
add_dependencies(bench_full_compiler kiln_command kiln_worker)
target_compile_definitions(bench_full_compiler PRIVATE KILN_COMMAND="$<TARGET_FILE:kiln_command>"
                           KILN_EIGEN_FOLDER="$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>")
