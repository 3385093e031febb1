kiln_add_program(macro_kernel_blur blur.json)

add_executable(macro_kernel)
kiln_sources(macro_kernel .)
target_link_libraries(macro_kernel PRIVATE macro_kernel_blur)
add_dependencies(macro_kernel kiln_worker)
