# Nothing installed names the prefix, so it can be moved.

# An application that builds kiln as a part of itself cannot run without these two.
install(TARGETS kiln kiln_worker EXPORT kiln
  RUNTIME COMPONENT kiln_runtime
  LIBRARY COMPONENT kiln_runtime NAMELINK_COMPONENT kiln_development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(KILN_WITH_ATTACH)
  install(TARGETS kiln_attach_core kiln_attach EXPORT kiln
    LIBRARY COMPONENT kiln_runtime NAMELINK_COMPONENT kiln_development
    ARCHIVE COMPONENT kiln_development)
endif()

# Whoever passes those on has to pass on the licences of what is compiled in.
set(kiln_documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/kiln)
install(FILES LICENSE NOTICE DESTINATION ${kiln_documents} COMPONENT kiln_runtime)
function(kiln_install_license library is_compiled_in)
  if(is_compiled_in)
    install(FILES tools/licenses/${library}.txt DESTINATION ${kiln_documents}/licenses COMPONENT kiln_runtime)
  endif()
endfunction()
kiln_install_license(fmt ON)
kiln_install_license(nlohmann_json ON)
kiln_install_license(utfcpp ON)
kiln_install_license(xxHash ON)
kiln_install_license(Boost "${KILN_WITH_CPU}")
kiln_install_license(Eigen "${KILN_WITH_TUNER}")
kiln_install_license(NVTX "${KILN_HAS_NVTX}")

if(NOT KILN_INSTALL)
  return()
endif()

block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME kiln_development)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/kiln)

  if(KILN_WITH_COMMAND)
    install(TARGETS kiln_command EXPORT kiln)
    kiln_install_license(CLI11 ON)
  endif()
  install(TARGETS kiln_embed EXPORT kiln DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/kiln)
  if(NOT KILN_WITH_SELFTEST)
    list(APPEND kiln_left_out PATTERN selftest.hpp EXCLUDE)
  endif()
  if(NOT KILN_WITH_TUNER)
    list(APPEND kiln_left_out PATTERN tune.hpp EXCLUDE)
  endif()
  install(DIRECTORY include/kiln TYPE INCLUDE ${kiln_left_out})
  install(FILES params/defaults.schema.json params/overrides.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/kiln)
  install(FILES README.md CHANGELOG.md DESTINATION ${kiln_documents})
  install(DIRECTORY docs DESTINATION ${kiln_documents})

  include(CMakePackageConfigHelpers)
  # A project is built anew against what it finds, and its source keeps working in later releases.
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
  if(KILN_WITH_ATTACH)
    list(JOIN kiln_attach_flags " -Xlinker " attach_flags)
    configure_file(tools/cmake/kiln-attach.pc.in ${generated}/kiln-attach.pc @ONLY)
    install(FILES ${generated}/kiln-attach.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
    install(FILES tools/cmake/KilnAttach.cmake tools/cmake/KilnEmbedIr.cmake DESTINATION ${package})
    install(TARGETS kiln_preload DESTINATION ${CMAKE_INSTALL_LIBDIR}/kiln)
  endif()
  if(kiln_tunes_applications)
    install(TARGETS kiln_agent DESTINATION ${CMAKE_INSTALL_LIBDIR}/kiln)
  endif()
endblock()
