add_executable(kiln_worker)
add_executable(kiln::worker ALIAS kiln_worker)
kiln_sources(kiln_worker main.cpp)
target_link_libraries(kiln_worker PRIVATE kiln_internal)
set_target_properties(kiln_worker PROPERTIES OUTPUT_NAME kiln-worker EXPORT_NAME worker)

# Whatever links the library needs the worker of the same build.
add_dependencies(kiln kiln_worker)

target_compile_definitions(kiln_worker PRIVATE KILN_HAS_ATTACH=$<BOOL:${KILN_WITH_ATTACH}>)
if(KILN_WITH_ATTACH)
  kiln_sources(kiln_worker attach.cpp)
  target_link_libraries(kiln_worker PRIVATE kiln_application)
  add_dependencies(kiln_attach kiln_worker)
endif()
