# What attaches to an application. The hooks are linked into each of its files, or preloaded. They share the small
# library kiln-attach, which leaves all reading and compiling to the worker. None of the three needs libkiln.

# Reads applications, for the worker and the command.
add_library(kiln_application STATIC)
kiln_sources(kiln_application AS_ONE rtc/application rtc/attach/worker)
kiln_sources(kiln_application rtc/recompile)
target_include_directories(kiln_application SYSTEM PRIVATE ${KILN_ZSTD_INCLUDE_DIR} ${KILN_LZ4_INCLUDE_DIR})
target_link_libraries(kiln_application PUBLIC kiln_internal ${KILN_ZSTD} ${KILN_LZ4})
set_target_properties(kiln_application PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_precompile_headers(kiln_application PRIVATE tools/cmake/precompiled.hpp)

# Tuning an application: the command's part, and the agent that it loads into the application.
set(kiln_tunes_applications OFF)
if(KILN_WITH_TUNER AND KILN_HAS_CUDA)
  set(kiln_tunes_applications ON)
  kiln_sources(kiln_application AS_ONE rtc/attach_tuning/tuner)
  kiln_sources(kiln_application rtc/attach_tuning/protocol.cpp)
  add_library(kiln_agent MODULE)
  kiln_sources(kiln_agent AS_ONE rtc/attach_tuning/agent)
  target_link_libraries(kiln_agent PRIVATE kiln_application)
  target_compile_definitions(kiln_agent PRIVATE KILN_HAS_HIP=$<BOOL:${KILN_WITH_HIP}>)
  target_link_options(kiln_agent PRIVATE LINKER:--gc-sections,-z,nodelete
                      LINKER:--version-script=${kiln_SOURCE_DIR}/tools/cmake/agent_exports.map)
  set_target_properties(kiln_agent PROPERTIES OUTPUT_NAME kiln-agent)
endif()

add_library(kiln_attach_core SHARED ${generated}/build_config.cpp ${generated}/build_id.cpp src/support/digest.cpp
            src/support/error.cpp src/support/text.cpp)
kiln_sources(kiln_attach_core rtc/attach/core)
target_include_directories(kiln_attach_core SYSTEM PRIVATE ${KILN_XXHASH_INCLUDE_DIR} ${KILN_UTFCPP_INCLUDE_DIR})
target_link_libraries(kiln_attach_core PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only> ${CMAKE_DL_LIBS})
target_compile_options(kiln_attach_core PRIVATE -ffunction-sections -fdata-sections)
# It has to outlive the plugin that has loaded it.
target_link_options(kiln_attach_core PRIVATE LINKER:--gc-sections,-z,nodelete
                    LINKER:--version-script=${kiln_SOURCE_DIR}/tools/cmake/attach_exports.map)
set_target_properties(kiln_attach_core PROPERTIES OUTPUT_NAME kiln-attach EXPORT_NAME attach_core
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_dependencies(kiln_attach_core kiln_objects) # Which writes the build's id.

add_library(kiln_preload MODULE)
kiln_sources(kiln_preload rtc/attach/hooks)
target_compile_definitions(kiln_preload PRIVATE KILN_PRELOAD=1)
target_link_libraries(kiln_preload PRIVATE kiln_attach_core ${CMAKE_DL_LIBS})
set_target_properties(kiln_preload PROPERTIES OUTPUT_NAME kiln-preload INSTALL_RPATH $ORIGIN/..)

add_library(kiln_attach STATIC)
add_library(kiln::attach ALIAS kiln_attach)
kiln_sources(kiln_attach rtc/attach/hooks/hooks.cpp)
# An application may be linked without the C++ library, and keeps its own C++ standard.
target_compile_options(kiln_attach PRIVATE -fno-exceptions -fno-threadsafe-statics -fno-sanitize=all)
target_link_libraries(kiln_attach PRIVATE kiln_attach_core)
file(STRINGS rtc/attach/hooks/hooks.cpp kiln_attach_flags REGEX "^KILN_[A-Z0-9_]+[(](cuda|hip), ")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS rtc/attach/hooks/hooks.cpp)
list(TRANSFORM kiln_attach_flags REPLACE "^[^,]*, ([A-Za-z0-9_]+).*" "--wrap=\\1")
# A file may make only wrapped calls, and the hooks' weak references would take nothing from a static runtime.
list(PREPEND kiln_attach_flags --undefined=kiln_attach_hooks --undefined=cudaGetLastError)
list(TRANSFORM kiln_attach_flags REPLACE ".+" "$<HOST_LINK:LINKER:\\0>" OUTPUT_VARIABLE kiln_attach_options)
set_target_properties(kiln_attach PROPERTIES OUTPUT_NAME kiln-hooks EXPORT_NAME attach POSITION_INDEPENDENT_CODE ON
                      ARCHIVE_OUTPUT_DIRECTORY ${kiln_output}/lib INTERFACE_LINK_OPTIONS "${kiln_attach_options}")

foreach(target IN ITEMS kiln_attach_core kiln_preload kiln_attach)
  target_include_directories(${target} PRIVATE ${kiln_SOURCE_DIR} ${kiln_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                        INTERFACE_COMPILE_FEATURES "")
endforeach()

include(tools/cmake/KilnAttach.cmake)
include(tools/cmake/KilnEmbedIr.cmake)
