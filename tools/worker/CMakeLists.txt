add_executable(kiln_worker)
add_executable(kiln::worker ALIAS kiln_worker)
kiln_sources(kiln_worker .)
target_link_libraries(kiln_worker PRIVATE kiln_internal)
set_target_properties(kiln_worker PROPERTIES OUTPUT_NAME kiln-worker EXPORT_NAME worker)

# Whatever links the library needs the worker of the same build.
add_dependencies(kiln kiln_worker)
