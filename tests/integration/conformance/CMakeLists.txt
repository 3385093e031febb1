# An application on the shared library, for what only a whole process can show.
add_executable(conformance_app)
kiln_sources(conformance_app app)
target_link_libraries(conformance_app PRIVATE kiln::kiln $<TARGET_NAME_IF_EXISTS:kiln_cudart>)

kiln_add_test_program(conformance suite)
target_sources(test_conformance PRIVATE ${kiln_SOURCE_DIR}/tools/bench/launch/allocations.cpp)
add_dependencies(test_conformance conformance_app kiln_worker)

if(TARGET kiln_cudart)
  kiln_sources(test_conformance cuda)
  target_link_libraries(test_conformance PRIVATE kiln_cudart)
  target_compile_definitions(conformance_app PRIVATE WITH_CUDA_RUNTIME)
endif()

kiln_add_suites(conformance cuda hip cpu cpu_warp64 WITHOUT_DEVICE Compiled)
