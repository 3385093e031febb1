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
  COMMAND ${CMAKE_COMMAND} -DROOT=${kiln_SOURCE_DIR} "-DPARTS=${kiln_parts}" -DOUT=${generated}/build_id.cpp
          -P ${kiln_SOURCE_DIR}/tools/cmake/build_id.cmake
  DEPENDS ${library_files} tools/cmake/build_id.cmake VERBATIM)

add_library(kiln_objects OBJECT ${generated}/build_config.cpp ${generated}/builtin_headers.cpp
            ${generated}/build_id.cpp)
kiln_sources(kiln_objects src/params src/support rtc/toolchain rtc/cache rtc/plan rtc/source rtc/bundle rtc/build
             rtc/load)
# Small folders go together, since most of their time is in the headers that they all read.
kiln_sources(kiln_objects AS_ONE src/emit src/expr src/json src/report src/source src/target)
kiln_sources(kiln_objects AS_ONE rtc/diagnostics rtc/image rtc/signature rtc/worker)
target_include_directories(kiln_objects PUBLIC ${kiln_SOURCE_DIR} ${kiln_SOURCE_DIR}/include)
target_include_directories(kiln_objects SYSTEM PRIVATE ${KILN_XXHASH_INCLUDE_DIR} ${KILN_UTFCPP_INCLUDE_DIR})
target_link_libraries(kiln_objects PUBLIC fmt::fmt nlohmann_json::nlohmann_json kiln_cuda_headers Threads::Threads
                      ${CMAKE_DL_LIBS})
target_compile_definitions(kiln_objects PRIVATE KILN_HAS_HIP=$<BOOL:${KILN_WITH_HIP}> KILN_HAS_CPU=$<BOOL:${KILN_WITH_CPU}>)
target_precompile_headers(kiln_objects PRIVATE tools/cmake/precompiled.hpp)
set_target_properties(kiln_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON)

# Of a back end that is off, only what reads its code and spells its flags stays, for the command and the self-test.
if(KILN_HAS_CUDA)
  kiln_sources(kiln_objects AS_ONE rtc/cuda)
elseif(KILN_WITH_COMMAND OR KILN_WITH_SELFTEST OR KILN_WITH_ATTACH)
  kiln_sources(kiln_objects rtc/cuda/flags.cpp rtc/cuda/ir)
endif()
if(KILN_WITH_HIP)
  kiln_sources(kiln_objects AS_ONE rtc/hip)
elseif(KILN_WITH_COMMAND OR KILN_WITH_ATTACH)
  foreach(name IN ITEMS code_object flags log)
    kiln_sources(kiln_objects rtc/hip/compiler/${name}.cpp)
  endforeach()
endif()
if(KILN_WITH_CPU)
  kiln_sources(kiln_objects AS_ONE rtc/cpu)
  target_link_libraries(kiln_objects PUBLIC ${KILN_BOOST_CONTEXT} PRIVATE Boost::headers)
else()
  kiln_sources(kiln_objects rtc/cpu/binary.cpp)
endif()
if(KILN_WITH_SELFTEST)
  kiln_sources(kiln_objects AS_ONE rtc/selftest)
endif()
if(KILN_WITH_TUNER)
  kiln_sources(kiln_objects AS_ONE rtc/tune)
  target_link_libraries(kiln_objects PRIVATE Eigen3::Eigen)
endif()

add_library(kiln_internal STATIC)
kiln_sources(kiln_internal)
target_link_libraries(kiln_internal PUBLIC kiln_objects)

add_library(kiln SHARED)
add_library(kiln::kiln ALIAS kiln)
kiln_sources(kiln)
target_include_directories(kiln PUBLIC $<BUILD_INTERFACE:${kiln_SOURCE_DIR}/include>)
set_target_properties(kiln PROPERTIES KILN_PARTS "${kiln_parts}" EXPORT_PROPERTIES KILN_PARTS)
target_link_libraries(kiln PRIVATE $<BUILD_INTERFACE:kiln_objects>)
target_link_options(kiln PRIVATE LINKER:--version-script=${kiln_SOURCE_DIR}/tools/cmake/exports.map)
# A minor release may change any layout, so each has a library of its own.
set_target_properties(kiln PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${kiln_SOURCE_DIR}/tools/cmake/exports.map)
