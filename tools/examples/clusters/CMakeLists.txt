kiln_add_program(clusters_kernels histogram.json)

add_executable(clusters)
kiln_sources(clusters .)
target_link_libraries(clusters PRIVATE clusters_kernels)
add_dependencies(clusters kiln_worker)
