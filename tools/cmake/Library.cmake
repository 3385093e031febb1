# One set of objects makes the shared library, which exports the public API alone, and the static one
# that kiln's own tools and tests link.

file(RELATIVE_PATH kiln_library_to_programs ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})

set(generated ${kiln_BINARY_DIR}/generated)
configure_file(tools/cmake/build_config.cpp.in ${generated}/build_config.cpp @ONLY)

file(GLOB_RECURSE builtin_headers CONFIGURE_DEPENDS rtc/headers/* include/kiln/*)
add_custom_command(OUTPUT ${generated}/builtin_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${kiln_SOURCE_DIR} "-DFILES=${builtin_headers}"
          -DOUT=${generated}/builtin_headers.cpp -P ${kiln_SOURCE_DIR}/tools/cmake/embed_headers.cmake
  DEPENDS ${builtin_headers} tools/cmake/embed_headers.cmake VERBATIM)

file(GLOB_RECURSE library_files CONFIGURE_DEPENDS src/* rtc/* include/*)
add_custom_command(OUTPUT ${generated}/build_id.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${kiln_SOURCE_DIR} -DOUT=${generated}/build_id.cpp
          -P ${kiln_SOURCE_DIR}/tools/cmake/build_id.cmake
  DEPENDS ${library_files} tools/cmake/build_id.cmake VERBATIM)

add_library(kiln_objects OBJECT ${generated}/build_config.cpp ${generated}/builtin_headers.cpp
            ${generated}/build_id.cpp)
kiln_sources(kiln_objects src rtc)
target_include_directories(kiln_objects PUBLIC ${kiln_SOURCE_DIR} ${kiln_SOURCE_DIR}/include)
target_include_directories(kiln_objects SYSTEM PRIVATE ${KILN_XXHASH_INCLUDE_DIR})
target_link_libraries(kiln_objects PUBLIC fmt::fmt nlohmann_json::nlohmann_json ${KILN_BOOST_CONTEXT}
                      kiln_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(kiln_objects PRIVATE Boost::headers Eigen3::Eigen)
set_target_properties(kiln_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON)

add_library(kiln_internal STATIC)
kiln_sources(kiln_internal)
target_link_libraries(kiln_internal PUBLIC kiln_objects)

add_library(kiln SHARED)
add_library(kiln::kiln ALIAS kiln)
kiln_sources(kiln)
target_include_directories(kiln PUBLIC $<BUILD_INTERFACE:${kiln_SOURCE_DIR}/include>)
target_link_libraries(kiln PRIVATE $<BUILD_INTERFACE:kiln_objects>)
target_link_options(kiln PRIVATE LINKER:--version-script=${kiln_SOURCE_DIR}/tools/cmake/exports.map)
# SOVERSION counts binary interfaces: tests/package/abi.cpp says when it goes up. It is in the file's name too, so that
# installing never replaces a library of another interface.
set_target_properties(kiln PROPERTIES VERSION 2.${PROJECT_VERSION} SOVERSION 2
                      LINK_DEPENDS ${kiln_SOURCE_DIR}/tools/cmake/exports.map)
