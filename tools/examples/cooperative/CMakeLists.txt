kiln_add_program(cooperative_kernels relax.json)

add_executable(cooperative)
kiln_sources(cooperative .)
target_link_libraries(cooperative PRIVATE cooperative_kernels)
add_dependencies(cooperative kiln_worker)
