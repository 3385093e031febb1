# An application that makes life hard for kiln, which it loads as part of a plug-in.
if(KILN_SANITIZE)
  return() # The sanitizers need large stacks, signals of their own and no dlclose.
endif()

add_library(host_plugin MODULE)
kiln_sources(host_plugin plugin)
target_link_libraries(host_plugin PRIVATE kiln::kiln)
set_target_properties(host_plugin PROPERTIES SKIP_BUILD_RPATH ON) # The tests say where the library is.

add_executable(host_app)
kiln_sources(host_app app)
target_link_libraries(host_app PRIVATE ${CMAKE_DL_LIBS})

kiln_add_tests(host suite)
add_dependencies(test_host host_plugin host_app kiln_command kiln_worker)
