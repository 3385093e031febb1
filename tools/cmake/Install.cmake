# Nothing installed names the prefix, so it can be moved.

# An application that builds kiln as a part of itself cannot run without these two.
install(TARGETS kiln kiln_worker EXPORT kiln
  RUNTIME COMPONENT kiln_runtime
  LIBRARY COMPONENT kiln_runtime NAMELINK_COMPONENT kiln_development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(NOT KILN_INSTALL)
  return()
endif()

block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME kiln_development)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/kiln)

  install(TARGETS kiln_command EXPORT kiln)
  install(TARGETS kiln_embed EXPORT kiln DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/kiln)
  install(DIRECTORY include/kiln TYPE INCLUDE)
  install(FILES params/defaults.schema.json params/overrides.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/kiln)
  install(FILES README.md LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/kiln)
  install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/kiln)

  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(${generated}/kilnConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(EXPORT kiln NAMESPACE kiln:: FILE kilnTargets.cmake DESTINATION ${package})
  install(FILES tools/cmake/kilnConfig.cmake ${generated}/kilnConfigVersion.cmake tools/cmake/KilnAddProgram.cmake
                tools/cmake/KilnAddSelftest.cmake tools/cmake/KilnUses.cmake DESTINATION ${package})

  foreach(folder IN ITEMS BINDIR INCLUDEDIR LIBDIR)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE ${folder})
  endforeach()
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
             OUTPUT_VARIABLE up_to_prefix)
  configure_file(tools/cmake/kiln.pc.in ${generated}/kiln.pc @ONLY)
  install(FILES ${generated}/kiln.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endblock()
