# The applications in apps/ are built by the tests, with the real compilers. Where there is no GPU they run on
# recording stand-ins for the two runtimes and for NVIDIA's driver.
if(NOT KILN_HAS_CUDA)
  return()
endif()

kiln_add_test_program(attach suite)
target_link_libraries(test_attach PRIVATE kiln_application)
list(JOIN kiln_attach_flags " " flags)
target_compile_definitions(test_attach PRIVATE KILN_ATTACH_FLAGS="${flags}")
add_dependencies(test_attach kiln_command kiln_attach kiln_preload hip_stand_in)

foreach(name IN ITEMS runtime driver)
  add_library(attach_${name}_stand_in SHARED)
  kiln_sources(attach_${name}_stand_in stand_in/${name})
  target_link_libraries(attach_${name}_stand_in PRIVATE kiln_application)
  target_link_options(attach_${name}_stand_in PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(attach_${name}_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${kiln_output}/lib/stand_in)
  add_dependencies(test_attach attach_${name}_stand_in)
endforeach()
set_target_properties(attach_runtime_stand_in PROPERTIES OUTPUT_NAME cudart SOVERSION 0)
set_target_properties(attach_driver_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD OFF)

# Each suite builds its applications once. One that a real compiler has built cannot load a sanitizer's libraries.
set(suites Applications.* ApplicationForms.* Keys.*)
if(KILN_SANITIZE)
  # The others spend their time in nvcc.
  list(APPEND suites HeldSources.Headers* HeldSources.Damaged* HeldSources.EachWay* HeldSources.HostCodeBeside*)
else()
  list(APPEND suites HeldSources.* */nvcc13 */nvcc12 */hipcc Attached.* ConstantsOnANode.* */gpu_static */gpu_shared */gpu_linked */gpu_driver)
endif()
foreach(filter IN LISTS suites)
  string(REGEX REPLACE "[*/.]" "" name ${filter})
  add_test(NAME attach.${name} COMMAND test_attach --gtest_filter=${filter})
  set_tests_properties(attach.${name} PROPERTIES TIMEOUT 600 LABELS attach SKIP_RETURN_CODE ${all_skipped})
endforeach()
